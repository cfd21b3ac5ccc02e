-- Passes over a job that retention has removed.
select count(slotwise.cancel(id)) from unnest($1) as id where exists (select from slotwise._job_outcome(id))
