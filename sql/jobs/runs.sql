-- A run of a job lasts from its enqueueing, or a retry by hand, to its end, over any number of attempts.

-- Counts from 0.
create or replace function slotwise._current_run(job bigint) returns int
language plpgsql stable as $$
begin
    return coalesce((select r.run from slotwise.retried_job r where r.job_id = job), 0);
end $$;

-- The requests that count. Read this in the statement that finds or locks what is to be cancelled: by the next one
-- the job may have ended and been retried. It calls no function, since a viewer reads it through `jobs`.
create or replace view slotwise._current_cancellation as
select c.job_id from slotwise.cancellation c
where c.run = coalesce((select r.run from slotwise.retried_job r where r.job_id = c.job_id), 0);
