-- The oldest queued job, if every queued job waits for what time will not bring. As none runs, that includes quota.
with waiting as (
    select job.id, explanation.reason, explanation.detail
    from slotwise.jobs as job, slotwise.explain(job.id) as explanation
    where job.queue = $1 and job.state = 'queued' and job.daemon is null
)
select id, detail
from waiting
where (select bool_and(reason in ('paused', 'no_worker', 'labels', 'too_large', 'sticky', 'quota')) from waiting)
order by id
limit 1;
