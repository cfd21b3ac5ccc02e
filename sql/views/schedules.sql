-- Schedules.

create or replace view slotwise.schedules as
select name, cron, timezone, job, next_run_at, last_run_at, last_job_id, error from slotwise.schedule;

comment on view slotwise.schedules is 'Each schedule with its next and last firing, or the error that keeps it from firing.';
