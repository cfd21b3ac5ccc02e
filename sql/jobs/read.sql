-- One job by its id, for a role that may not list them all.

create or replace function slotwise.job(job_id bigint) returns slotwise.jobs
language plpgsql stable security definer as $$
begin
    perform slotwise._check_job_exists(job_id);
    return (select j from slotwise.jobs j where j.id = job_id);
end $$;

comment on function slotwise.job is 'The row of the view jobs that has this id.';

-- For a client that polls until the job ends, and would have job() copy the payload each time. `outcome` is that of
-- the attempt, or the first member, by which a failed job failed.
create or replace function slotwise._job_outcome(job_id bigint)
returns table (state text, result jsonb, error text, exit_status int, outcome text)
language plpgsql stable security definer as $$
begin
    return query
    select j.state, j.result, j.error, j.exit_status, case when j.state = 'failed' then (
        select h.outcome::text from slotwise.history h
        where (h.job_id, h.attempt) = (j.id, j.attempt) and h.outcome in ('failed', 'timed_out', 'lost')
        order by h.finished_at limit 1) end
    from slotwise.jobs j where j.id = _job_outcome.job_id;
end $$;
