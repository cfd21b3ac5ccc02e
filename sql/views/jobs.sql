-- Jobs. What only some columns need is a subquery, so that a count by state does not pay for it.

create or replace view slotwise.jobs as
select
    j.id,
    j.queue,
    j.kind,
    case
        when ending.state is not null then ending.state::text
        when open.job_id is not null or gang.job_id is not null then 'running'
        when deferred.ready_at > statement_timestamp() then 'scheduled'
        when deferred.parents_left > 0 then 'blocked'
        else 'queued'
    end as state,
    j.priority,
    coalesce(
        ending.attempt, open.attempt, gang.attempt, (select max(h.attempt) from slotwise.history h where h.job_id = j.id), 0
    ) as attempt,
    coalesce(
        ending.worker, gang.peers -> 0 ->> 'worker', (select w.name from slotwise.worker w where w.id = open.worker)
    ) as worker,
    j.payload,
    ending.result,
    case when ending.state is not null then ending.error else (
        select h.error from slotwise.history h where h.job_id = j.id and h.error is not null
        order by h.finished_at desc limit 1
    ) end as error,
    j.created_at,
    coalesce(
        (select h.retry_at from slotwise.history h where h.job_id = j.id and h.retry_at is not null and h.member is null
        order by h.finished_at desc limit 1),
        j.run_at
    ) as run_at,
    ending.finished_at,
    j.requires,
    j.prefers,
    coalesce(j.slots, 1) as slots,
    j.resources,
    j.sticky_key,
    j.sticky_worker,
    coalesce(j.sticky, 'soft') as sticky,
    -- Few drivers can read an infinite interval, so no view shows one.
    case when not isfinite(j.sticky_wait) then '1000 years' else coalesce(j.sticky_wait, '0') end as sticky_wait,
    j.max_attempts,
    case when not isfinite(j.retry_delay) then '1000 years' else coalesce(j.retry_delay, '2 seconds') end as retry_delay,
    case when not isfinite(j.retry_max_delay) then '1000 years' else coalesce(j.retry_max_delay, '1 hour') end as retry_max_delay,
    case when not isfinite(j.timeout) then '1000 years' else j.timeout end as timeout,
    case when not isfinite(j.schedule_timeout) then '1000 years' else j.schedule_timeout end as schedule_timeout,
    j.unique_key,
    coalesce(j.unique_until, 'finished') as unique_until,
    j.concurrency_key,
    coalesce(j.concurrency_limit, 1) as concurrency_limit,
    j.tenant,
    j.metadata,
    j.depends_on,
    j.gang,
    coalesce(j.gang_spread, false) as gang_spread,
    j.daemon,
    (select p.value from slotwise.progress p where p.job_id = j.id order by p.set_at desc limit 1) as progress,
    coalesce(
        (select true from slotwise._current_cancellation c where c.job_id = j.id limit 1),
        (select s.run = coalesce((select r.run from slotwise.retried_job r where r.job_id = j.id), 0)
        from slotwise.served_cancellation s where s.job_id = j.id),
        false
    -- A waiting job is cancelled with no request on record. If that was for a parent's sake, it has an error.
    ) or (ending.state = 'cancelled' and ending.error is null and j.daemon is null) is true as cancel_requested,
    (select e.status from slotwise.exit e where (e.job_id, e.attempt) = (j.id, ending.attempt)
    order by e.status = 0, e.reported_at limit 1) as exit_status,
    (select m.batch from slotwise.batch_member m
    where m.first_job between j.id & ~63 and j.id and m.bits & (1::bigint << (j.id & 63)::int) <> 0
    order by m.first_job desc limit 1) as batch,
    (select w.batch from slotwise.waiter w where w.job_id = j.id) as after_batch,
    coalesce((select w.run_if from slotwise.waiter w where w.job_id = j.id), 'completed') as run_if,
    coalesce((select k.on_conflict from slotwise.key_use k where j.unique_key is not null and k.job_id = j.id), 'keep') as on_conflict,
    (j.parsed -> 'preemptible')::boolean as preemptible,
    j.parsed ->> 'gang_within' as gang_within,
    coalesce((j.parsed -> 'sticky_homes')::int, 1) as sticky_homes
from slotwise.job j
    -- "offset 0" and "limit 1" keep these index probes, whatever the statistics say. Without the limit, a history that
    -- was never analysed looks so costly that Postgres compiles the query, which takes a second.
    left join lateral (
        select * from slotwise.history h where h.job_id = j.id and h.state is not null limit 1
    ) ending on true
    left join lateral (
        select * from slotwise.assignment a where ending.state is null and (a.job_id, a.member) = (j.id, 0) offset 0
    ) open on true
    left join lateral (
        select * from slotwise.gang_run g where j.gang is not null and g.job_id = j.id offset 0
    ) gang on true
    left join lateral (
        select * from slotwise.deferred_item d where ending.state is null and d.job_id = j.id offset 0
    ) deferred on true;

comment on view slotwise.jobs is 'Every job until retention removes it. run_at is when its latest attempt was, or is, due.';
