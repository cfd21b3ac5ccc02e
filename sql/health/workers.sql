-- Pools that lack workers, and workers that hold on to jobs.

create or replace view slotwise._worker_problem (problem, detail) as
select 'too_few_workers', format(
    'pool %s has %s healthy workers, and its min_workers is %s; %s', p.name, healthy.workers, p.min_workers,
    coalesce(
        (select w.remedy from slotwise._worker_remedy w where w.pool = p.name and w.condition <> 'paused'
        order by w.condition, w.name limit 1),
        'start more or, if it needs no more, run: '
            || slotwise._command('configure-pool', '--min-workers=' || healthy.workers, p.name)))
from slotwise.pool p, lateral (
    select count(*) from slotwise._worker w
    where w.pool = p.name and w.ended_at is null and w.condition in ('ready', 'paused')
) as healthy (workers)
where p.min_workers > 0 and healthy.workers < p.min_workers
union all
-- A row for each pool, since one setting mends it. The remedy leaves time for a heartbeat and the report.
select 'short_stop_timeout', format(
    'worker %s gives a job %s to stop (--kill-after), which is longer than the stop_timeout of pool %s, %s%s; such a '
    'worker is paused or evicted while a job is still saving its work; shorten --kill-after, or run: %s',
    slotwise._quoted(slowest.name), slowest.kill_after, slotwise._quoted(p.name), p.stop_timeout,
    case when slowest.workers > 1 then format(', and so do %s more', slowest.workers - 1) end,
    slotwise._command('configure-pool', format('--stop-timeout=%ss', ceil(extract(epoch from slowest.kill_after)) + 10), p.name))
from slotwise.pool p, lateral (
    select w.name, least(w.kill_after, '1000 years') as kill_after, count(*) over () as workers from slotwise.worker w
    where w.pool = p.name and w.ended_at is null and least(w.kill_after, '1000 years') > p.stop_timeout
        and w.kill_after is not null
    order by w.kill_after desc, w.name limit 1
) slowest
union all
select 'stuck_worker', w.remedy
from (select distinct (select w.name from slotwise.worker w where w.id = s.worker) from slotwise.stop s) as told (name),
    lateral (select * from slotwise._worker_remedy w where w.name = told.name and w.is_stuck offset 0) w;
