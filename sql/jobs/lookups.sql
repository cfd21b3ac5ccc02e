-- What many functions ask about one job.

create or replace function slotwise._check_job_exists(job bigint) returns void
language plpgsql as $$
begin
    if not exists (select from slotwise.job j where j.id = _check_job_exists.job) then
        raise no_data_found using message = format('job %s does not exist, or retention has removed it', job);
    end if;
end $$;

-- Null until the job has finished.
create or replace function slotwise._final_state(job bigint) returns slotwise.final_state
language plpgsql stable as $$
begin
    return (select h.state from slotwise.history h where h.job_id = job and h.state is not null);
end $$;
