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
select 'stuck_worker', w.remedy
from (select distinct (select w.name from slotwise.worker w where w.id = s.worker) from slotwise.stop s) as told (name),
    lateral (select * from slotwise._worker_remedy w where w.name = told.name and w.is_stuck offset 0) w;
