select to_json(found)
from (
    select name, cron, timezone, job, next_run_at, last_run_at, last_job_id, error
    from slotwise.schedules
) as found
order by name
