-- Keeps parents past their retention while a child needs them. Such a parent is looked at ever more rarely, and at
-- once when the last child that needed it is removed.

-- Parts locked parents from the children that are done with them. The parents that are `needed` have a child that is
-- not done, and of the `undecided` ones there are children left to look at.
create or replace function slotwise._release_parents(
    parents bigint[], max_rows int, out rows bigint, out needed bigint[], out undecided bigint[]
)
language plpgsql as $$
begin
    select coalesce(array_agg(id) filter (where first.needs), '{}'), coalesce(array_agg(id) filter (where not first.needs), '{}')
    into needed, undecided
    from unnest(parents) id, lateral (
        select slotwise._needs_parents(d.child) from slotwise.dependency d where d.parent = id order by d.child limit 1
    ) as first (needs);

    with page as (
        select edge.* from unnest(undecided) id,
            lateral (select d.ctid, d.child from slotwise.dependency d where d.parent = id order by d.child offset 0) edge
        limit max_rows
    ), parted as (
        delete from slotwise.dependency
        where ctid = any (array(select p.ctid from page p where not slotwise._needs_parents(p.child)))
    )
    select count(*) into rows from page;
    undecided := array(
        select id from unnest(undecided) id where (select true from slotwise.dependency d where d.parent = id limit 1));
end $$;

-- Sorts needed parents by how long to leave them: about as long as they are overdue, from 5 seconds to an hour.
create or replace function slotwise._next_looks(parents bigint[], cutoff timestamptz)
returns table (job_ids bigint[], pause interval)
language plpgsql stable as $$
begin
    return query
    select array_agg(h.job_id), least(5 * 2 ^ floor(log(2, greatest(overdue / 5, 1))), 3600)::int * interval '1 second'
    from slotwise.history h, extract(epoch from cutoff - h.finished_at) overdue
    where h.job_id = any (parents) and h.state is not null group by 2;
end $$;

-- Parts unsuccessful jobs that are about to be removed from their parents, and lists those again for retention that
-- no other child needs. What it leaves out to stay bounded is found at the parent's next look.
create or replace function slotwise._leave_parents(children bigint[], max_rows int) returns void
language plpgsql as $$
declare
    most_siblings constant int := 8;
    parents bigint[];
begin
    with parted as (
        delete from slotwise.dependency where ctid = any (array(
            select (select d.ctid from slotwise.dependency d where (d.parent, d.child) = (edge.parent, edge.child))
            from (select unnest(j.depends_on), j.id from slotwise.job j where j.id = any (children) limit max_rows)
                as edge (parent, child)))
        returning parent
    )
    select array_agg(distinct parent) into parents from parted;

    insert into slotwise.finished_batch (queue, completed, finished_at, job_ids)
    select (select j.queue from slotwise.job j where j.id = h.job_id), h.state = 'completed', h.finished_at, array_agg(h.job_id)
    from slotwise.history h
    where h.job_id = any (parents) and h.state is not null and (
        select count(*) < most_siblings and bool_or(slotwise._needs_parents(sibling.child)) is not true
        from (select d.child from slotwise.dependency d where d.parent = h.job_id limit most_siblings) sibling)
    group by 1, 2, 3;
end $$;
