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

-- Takes jobs that are about to be removed out of their batches.
create or replace function slotwise._remove_members(job_ids bigint[]) returns void
language plpgsql as $$
begin
    insert into slotwise.batch_change (batch, state, total, ended)
    select m.batch, ended.state, -sum(slotwise._count_bits(m.bits)), -sum(slotwise._count_bits(m.bits))
    from (
        select h.state, array_agg(h.job_id) as ids from slotwise.history h
        where h.job_id = any (job_ids) and h.state is not null group by h.state
    ) ended, slotwise._members_among(ended.ids) m
    group by 1, 2;

    with changed as (select * from slotwise._members_among(job_ids))
    update slotwise.batch_member m set bits = m.bits & ~changed.bits from changed where m.first_job = changed.first_job;
    delete from slotwise.batch_member where bits = 0 and first_job = any (array(
        select m.first_job from (select distinct slotwise._block_of(unnest(job_ids))) as listed (block),
            lateral (select m.first_job from slotwise.batch_member m where m.first_job between block and block + 63 offset 0) m));
end $$;
