-- Why a job cannot be retried. `retry` goes by the same obstacles.

-- Why the job could not run, as its parents stand now, or null.
create or replace function slotwise._obstacle_among_parents(child bigint) returns text
language plpgsql stable as $$
declare
    removed constant bigint := slotwise._removed_parent(child);
begin
    if removed is not null then
        return slotwise._describe_parent(removed, null) || '; enqueue both again';
    end if;
    return (
        select slotwise._describe_parent(parent, state) || '; retry that one first'
        from unnest((select j.depends_on from slotwise.job j where j.id = child)) parent, slotwise._final_state(parent) state
        where state <> 'completed' order by parent limit 1);
end $$;

-- Why a finished job could not run as its parents and its batch stand now, or null.
create or replace function slotwise._obstacle_to_retry(job bigint) returns text
language plpgsql stable as $$
declare
    wait record;
begin
    select w.run_if, w.doom into wait from slotwise._waits_of(array[job]) w;
    if wait.run_if <> 'completed' then
        return wait.doom;
    end if;
    return coalesce(slotwise._obstacle_among_parents(job), wait.doom || '; retry those first');
end $$;

create or replace function slotwise.explain_retry(job_id bigint) returns text
language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
    job record;
begin
    perform slotwise._check_job_exists(job_id);
    select j.kind, j.needed_key into job from slotwise._retryable_job j where j.id = job_id;
    if not found then
        return (
            select case
                when j.daemon is not null then format('job %s is a run of the daemon %s', job_id, slotwise._quoted(j.daemon))
                else format('job %s is %s, and only a failed, cancelled or expired job is retried', job_id, j.state)
            end
            from slotwise.jobs j where j.id = job_id);
    end if;
    return format('job %s could not run: ', job_id) || coalesce(slotwise._obstacle_to_retry(job_id), (
        select format('job %s holds its unique key', k.job_id) from slotwise.unique_key k
        where (k.kind, k.key) = (job.kind, job.needed_key) and slotwise._held_until(k.job_id) is not null));
end $$;

comment on function slotwise.explain_retry is 'Why retry is false for this job, or null if it would be true.';
