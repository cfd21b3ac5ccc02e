-- Queues and what waits in them. None of these reads finished jobs, or those that are not yet due.

create or replace view slotwise._queue_with_history as
with recursive named (queue) as (
    select min(queue) from slotwise.finished_batch
    union all
    select (select min(b.queue) from slotwise.finished_batch b where b.queue > named.queue) from named where queue is not null
)
select queue from named where queue is not null;

create or replace view slotwise._queue_with_deferred_jobs as
with recursive named (queue) as (
    select min(queue) from slotwise.deferred_item
    union all
    select (select min(d.queue) from slotwise.deferred_item d where d.queue > named.queue) from named where queue is not null
)
select queue from named where queue is not null;

create or replace view slotwise._waiting_class as
select class, sum(waiting)::bigint as waiting, min(since) as since, min(first_job) as first_job
from (
    select class, count(*) as waiting, min(ready_at) as since, min(job_id) as first_job from slotwise.queue_item group by class
    union all
    select class, count(*), min(ready_at), min(job_id) from slotwise.deferred_item
    where parents_left = 0 and ready_at <= statement_timestamp() group by class
) counted
group by class;

create or replace view slotwise.queues as
with counted as (
    select queue, sum(queued)::bigint as queued, sum(running)::bigint as running, min(since) as since
    from (
        select (select j.queue from slotwise.job j where j.id = c.first_job), c.waiting, 0, c.since from slotwise._waiting_class c
        union all select queue, 0, count(distinct job_id), null from slotwise.assignment group by queue
        union all select name, 0, 0, null from slotwise.queue
        union all select queue, 0, 0, null from slotwise._queue_with_deferred_jobs
        union all select queue, 0, 0, null from slotwise._queue_with_history
    ) as part (queue, queued, running, since)
    group by queue
)
select c.queue as name, coalesce(q.pool, d.pool) as pool, coalesce(q.paused, d.paused) as paused, c.queued, c.running,
    statement_timestamp() - c.since as oldest_wait, coalesce(q.strategy, d.strategy) as strategy,
    coalesce(q.weight, d.weight) as weight, q.concurrency_limit, q.rate_limit,
    case when not isfinite(q.rate_period) then '1000 years' else coalesce(q.rate_period, d.rate_period) end as rate_period,
    case when not isfinite(q.retention) then '1000 years' else coalesce(q.retention, d.retention) end as retention,
    case when not isfinite(q.failed_retention) then '1000 years' else coalesce(q.failed_retention, d.failed_retention) end
        as failed_retention,
    coalesce(q.log_limit, d.log_limit) as log_limit
from counted c left join slotwise.queue q on q.name = c.queue, slotwise._queue_defaults d;

comment on view slotwise.queues is 'Each queue that has jobs or settings: what waits and runs in it, and those settings.';

-- Why a job would wait, if it is queued.
create or replace view slotwise._waiting_reason as
select j.id as job_id, coalesce(q.pool, 'default') as pool,
    case when q.paused then 'paused' when not alive then 'no_scheduler' else coalesce(v.reason, 'pending') end as reason,
    case
        when q.paused then format('queue %s is paused; resume it with resume_queue', j.queue)
        when not alive then 'no scheduler is running; start one with: slotwise scheduler'
        when j.queue in (select name from slotwise._queue_in_two_pools) then
            format('queue %s has moved, and waits for its jobs that still run in another pool', j.queue)
        else coalesce(v.detail, 'no round has judged it yet')
    end as detail,
    case when alive and q.paused is not true then v.shortfall end as shortfall,
    case when alive and q.paused is not true then v.obstacle end as obstacle, v.worker
from slotwise.job j
    left join lateral (select * from slotwise.queue q where q.name = j.queue offset 0) q on true
    left join lateral (select * from slotwise.verdict v where v.class = j.class and v.reason <> 'paused' offset 0) v on true
    cross join (select exists (select from slotwise.schedulers where alive)) as scheduler (alive);

create or replace view slotwise.demand as
select r.pool, j.queue, j.kind, j.requires, coalesce(j.slots, 1) as slots, j.resources, j.gang,
    coalesce(j.gang_spread, false) as gang_spread, sum(c.waiting)::bigint as waiting, r.reason,
    (array_agg(r.detail order by c.first_job))[1] as detail, statement_timestamp() - min(c.since) as oldest_wait,
    min(c.first_job) as example_job
from slotwise._waiting_class c,
    lateral (select * from slotwise.job j where j.id = c.first_job offset 0) j,
    lateral (select * from slotwise._waiting_reason r where r.job_id = c.first_job offset 0) r
group by r.pool, j.queue, j.kind, j.requires, j.slots, j.resources, j.gang, j.gang_spread, r.reason;

comment on view slotwise.demand is 'Queued jobs, grouped by what they need and why they wait: the input of an autoscaler.';

create or replace view slotwise.throughput as
select queue, minute, completed, failed, started, make_interval(secs => total_wait / nullif(started, 0)) as mean_wait,
    case when started > 0 then make_interval(secs => max_wait) end as max_wait
from slotwise.queue_minute;

comment on view slotwise.throughput is
    'By queue and minute of the last day: jobs completed and failed, attempts started and their waits. About 10 s behind.';
