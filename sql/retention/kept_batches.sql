-- Keeps the jobs of a batch past their retention while a job that waits for it can run or be retried.

-- Sorts out the members among locked jobs. Those that are `needed` have a waiter that is not done with their batch, of
-- the `undecided` ones there are waiters left to look at, and a waiter may be about to commit for the `locked` ones.
create or replace function slotwise._release_members(
    job_ids bigint[], max_rows int, out rows bigint, out needed bigint[], out undecided bigint[], out locked bigint[]
)
language plpgsql as $$
declare
    batches constant text[] := array(select distinct m.batch from slotwise._members_among(job_ids) m);
    free constant text[] := array(
        select batch from unnest(batches) batch where pg_try_advisory_xact_lock(x'736c6f62'::int, slotwise._batch_lock(batch)));
begin
    update slotwise.waiter set stage = 'done' where job_id = any (array(
        select page.job_id
        from (
            select w.job_id from unnest(free) name, lateral (
                select w.job_id from slotwise.waiter w where w.batch = name and w.stage < 'done' order by w.stage, w.run_if, w.job_id
                limit greatest(max_rows / greatest(cardinality(free), 1), 1)
            ) w
            offset 0
        ) page
        where not slotwise._needs_parents(page.job_id)));
    get diagnostics rows = row_count;

    select coalesce(array_agg(id) filter (where batch.is_needed), '{}'), coalesce(array_agg(id) filter (where not batch.is_needed), '{}'),
        coalesce(array_agg(id) filter (where batch.is_needed is null and batch.name <> all (free)), '{}')
    into needed, undecided, locked
    from slotwise._members_among(job_ids) m, lateral (
        select m.batch, (
            select slotwise._needs_parents(w.job_id) from slotwise.waiter w
            where m.batch = any (free) and w.batch = m.batch and w.stage < 'done' order by w.stage, w.run_if, w.job_id limit 1)
        offset 0
    ) as batch (name, is_needed), slotwise._jobs_in(m) id;
end $$;

-- Unsuccessful jobs on a circle would keep each other for ever, so these waiters, which are past their own retention,
-- let go of their batch if they are on one. It tries a few batches, and others at the next look.
create or replace function slotwise._break_circles(needed bigint[]) returns void
language plpgsql as $$
begin
    update slotwise.waiter set stage = 'done' where job_id = any (array(
        select unnest(alike.job_ids)
        from (
            select array_agg(w.job_id) as job_ids from slotwise.waiter w where w.job_id = any (needed) and w.stage < 'done'
            group by w.batch order by random() limit 4
        ) alike
        where slotwise._circle_through(alike.job_ids[1], among_ended => true) is not null));
end $$;

-- Takes jobs that are about to be removed out of their batches.
create or replace function slotwise._remove_members(job_ids bigint[]) returns void
language plpgsql as $$
declare
    changed bigint[];
    removed_bits jsonb; -- by the first job of each changed row
begin
    insert into slotwise.batch_change (batch, state, total, ended)
    select m.batch, ended.state, -sum(slotwise._count_bits(m.bits)), -sum(slotwise._count_bits(m.bits))
    from (
        select h.state, array_agg(h.job_id) as ids from slotwise.history h
        where h.job_id = any (job_ids) and h.state is not null group by h.state
    ) ended, slotwise._members_among(ended.ids) m
    group by 1, 2;

    select jsonb_object_agg(m.first_job, m.bits), array_agg(m.first_job) into removed_bits, changed
    from slotwise._members_among(job_ids) m;
    update slotwise.batch_member m set bits = m.bits & ~(removed_bits -> m.first_job::text)::bigint where m.first_job = any (changed);
    delete from slotwise.batch_member m where m.first_job = any (changed) and m.bits = 0;
end $$;
