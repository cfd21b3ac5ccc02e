-- Dependencies. Only schedulers settle them, from committed rows: a child may commit after its parent has finished.

-- The lock keeps retention away from the parents until their children are visible.
create or replace function slotwise._lock_parents(parents bigint[]) returns bigint[]
language plpgsql as $$
begin
    return array(select j.id from slotwise.job j where j.id = any (parents) for key share);
end $$;

create or replace function slotwise._check_parents_exist(parents bigint[]) returns void
language plpgsql as $$
declare
    missing bigint := (select unnest(parents) except select unnest(slotwise._lock_parents(parents)) limit 1);
begin
    if missing is not null then
        raise no_data_found using message = format('depends_on names job %s, which does not exist', missing);
    end if;
end $$;

-- Makes each child depend on all the parents, and returns how many of those have yet to complete.
create or replace function slotwise._add_dependencies(parents bigint[], children bigint[]) returns int
language plpgsql as $$
declare
    awaited bigint[];
begin
    with parent as materialized (
        select id, slotwise._final_state(id) is not distinct from 'completed' as completed
        from unnest(slotwise._lock_parents(parents)) id
    ), added as (
        insert into slotwise.dependency select parent.id, child, parent.completed from parent, unnest(children) child
        on conflict on constraint dependency_pkey do update set settled = excluded.settled
    )
    select array_agg(id) into awaited from parent where not completed;

    if awaited is not null then
        perform slotwise._publish('awaited', ids => awaited);
    end if;
    return coalesce(cardinality(awaited), 0);
end $$;

-- Applies the ends of these parents to their children, and returns the children that it cancelled.
create or replace function slotwise._settle_children(parents bigint[]) returns bigint[]
language plpgsql as $$
declare
    child record;
    unblocked slotwise.deferred_item[] := '{}';
    item slotwise.deferred_item;
    cancelled bigint[] := '{}';
begin
    for child in
        select edge.child as id, array_agg(edge.ctid) as edges, count(*) as parents,
            min(format('job %s, which it depends on, ended %s', h.job_id, h.state)) filter (where h.state <> 'completed')
                as doom
        from (
            select h.job_id, h.state from slotwise.history h where h.job_id = any (parents) and h.state is not null offset 0
        ) h, lateral (
            select d.ctid, d.child from slotwise.dependency d where d.parent = h.job_id and not d.settled
            limit 5000 for update skip locked
        ) edge
        group by edge.child
    loop
        select * into item from slotwise.deferred_item d where d.job_id = child.id for update skip locked;
        if not found then
            -- Locked, and then its edges stay for the next time, or else already finished.
            continue when exists (select from slotwise.deferred_item d where d.job_id = child.id);
        elsif child.doom is not null then
            cancelled := cancelled || slotwise._end_waiting(array[child.id], 'cancelled', child.doom);
        elsif item.parents_left > child.parents then
            update slotwise.deferred_item d set parents_left = d.parents_left - child.parents where d.job_id = child.id;
        else
            delete from slotwise.deferred_item d where d.job_id = child.id;
            item.parents_left := 0;
            item.ready_at := greatest(item.ready_at, clock_timestamp());
            unblocked := unblocked || item;
        end if;
        update slotwise.dependency d set settled = true where d.ctid = any (child.edges);
    end loop;
    if unblocked <> '{}' then
        perform slotwise._admit(unblocked);
    end if;
    return cancelled;
end $$;

-- Parents are left over because of a lock, or because they have very many children.
create or replace function slotwise._settle_dependencies(parents bigint[], out changed boolean, out left_over bigint[])
language plpgsql security definer as $$
declare
    generation bigint[] := parents;
begin
    -- A cancellation runs down a chain for so many steps; the feed brings the rest.
    for step in 1..200 loop
        generation := slotwise._settle_children(generation);
        exit when generation = '{}';
    end loop;
    left_over := slotwise._unsettled_parents(parents);
    changed := exists (select from slotwise.event e where e.xid = pg_current_xact_id_if_assigned())
        -- A whole page of children can be settled without moving any, and the next page is then due at once.
        or exists (
            select from slotwise.dependency d
            where d.parent = any (left_over) and d.xmin = pg_current_xact_id_if_assigned()::xid);
end $$;

-- Finished jobs with dependants that do not know it yet: of these, or of all if null.
create or replace function slotwise._unsettled_parents(parents bigint[]) returns bigint[]
language plpgsql stable security definer as $$
begin
    return array(
        select id
        from unnest(coalesce(parents, array(select distinct d.parent from slotwise.dependency d where not d.settled))) id
        where (select true from slotwise.dependency d where d.parent = id and not d.settled limit 1)
            and slotwise._final_state(id) is not null);
end $$;

create or replace function slotwise.parent_results(job_id bigint) returns table (parent bigint, result jsonb)
language plpgsql stable security definer as $$
begin
    perform slotwise._check_job_exists(job_id);
    return query
    select h.job_id, h.result
    from slotwise.history h
    where h.job_id = any ((select j.depends_on from slotwise.job j where j.id = parent_results.job_id)::bigint[])
        and h.state = 'completed'
    order by h.job_id;
end $$;

comment on function slotwise.parent_results is 'The results of the completed jobs that this job depends on.';
