-- $1 completed jobs in the previous release's tables, as its workers leave them. Every tenth has a sticky key.
with ids as not materialized (
    select generate_series(1, $1) as id
), jobs as (
    insert into slotwise.job (id, created_at, run_at, class, priority, max_attempts, queue, kind, payload, sticky_key)
    select id, now(), now(), md5(coalesce(sticky_key, ''))::uuid, 0, 20, 'default', 'noop', jsonb_build_object('n', id), sticky_key
    from ids, lateral (select case when id % 10 = 0 then 'key-' || id % 10000 end) as chosen (sticky_key)
), attempts as (
    insert into slotwise.history (job_id, finished_at, assignment, assigned_at, attempt, outcome, state, worker)
    select id, now(), id, now(), 1, 'completed', 'completed', 'earlier' from ids
), for_retention as (
    insert into slotwise.finished_batch (queue, completed, finished_at, job_ids)
    select 'default', true, now(), array(select generate_series(first, least(first + 999, $1)))
    from generate_series(1, $1, 1000) first
)
select setval('slotwise.job_id', $1)
