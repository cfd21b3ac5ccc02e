-- Pools that lack workers.

create or replace view slotwise._worker_problem (problem, detail) as
select 'too_few_workers',
    format('pool %s has %s healthy workers, and its min_workers is %s', p.name, healthy.workers, p.min_workers)
from slotwise.pool p, lateral (
    select count(*) from slotwise._worker w
    where w.pool = p.name and w.ended_at is null and w.condition in ('ready', 'paused')
) as healthy (workers)
where p.min_workers > 0 and healthy.workers < p.min_workers;
