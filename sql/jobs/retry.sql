-- Retrying by hand. The job keeps its id and history, and gets all its attempts anew.

-- Returns how many of the jobs it put back: those that ended without completing, unless another job has their key.
create or replace function slotwise._retry(job_ids bigint[]) returns bigint
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    job record;
    claimed text[];
    items slotwise.deferred_item[] := '{}';
begin
    -- The lock keeps retention and other retries away. With "<>" the index of all unsuccessful jobs might be read.
    perform from slotwise.history h
    where h.job_id = any (job_ids) and (h.state = 'completed') is false order by h.job_id for update;

    for job in
        select j.id, j.class, j.queue, j.kind, j.unique_key, j.unique_until, j.depends_on, j.schedule_timeout,
            ending.ctid as ending, ending.attempt
        from slotwise.job j, lateral (
            select h.ctid, h.attempt, h.state from slotwise.history h where h.job_id = j.id and h.state is not null limit 1
        ) ending
        where j.id = any (job_ids) and j.daemon is null and ending.state <> 'completed'
        -- Keys are taken in the order that enqueue_many takes them.
        order by j.unique_key collate "C", j.kind collate "C", j.id
    loop
        if job.unique_key is not null and (job.unique_until is distinct from 'started' or job.attempt = 0) then
            -- The job that took this key a moment ago is in no state until the loop ends, so it cannot be asked.
            continue when claimed = array[job.kind, job.unique_key];
            continue when slotwise._claim_key(job.kind, job.unique_key, job.id) <> job.id;
            claimed := array[job.kind, job.unique_key];
        end if;
        update slotwise.history h set state = null, retry_at = now where h.ctid = job.ending;
        items := items || row(
            job.id, now, job.class, job.attempt, 0,
            case when job.attempt = 0 then slotwise._after(now, job.schedule_timeout) end,
            case when job.depends_on is null then 0 else slotwise._add_dependencies(job.depends_on, array[job.id]) end,
            job.queue)::slotwise.deferred_item;
    end loop;

    -- A request from before the job ended must not cancel it again. A locked one is being removed by a sweep.
    delete from slotwise.cancellation where ctid = any (array(
        select c.ctid from slotwise.cancellation c where c.job_id = any (array(select i.job_id from unnest(items) i))
        for update skip locked));
    perform slotwise._admit(items);
    return cardinality(items);
end $$;

create or replace function slotwise.retry(job_id bigint) returns boolean
language plpgsql security definer as $$
begin
    perform slotwise._check_job_exists(job_id);
    return slotwise._retry(array[job_id]) > 0;
end $$;

comment on function slotwise.retry is
    'Queues a failed, cancelled or expired job again. False for any other job, or if another job now holds its key.';

create or replace function slotwise.retry_jobs(queue text = null, kind text = null, state text = null, tenant text = null)
returns bigint
language plpgsql security definer as $$
declare
    unsuccessful constant text[] := '{failed, cancelled, expired}';
begin
    perform slotwise._check_choice('state', state, unsuccessful);
    return slotwise._retry(slotwise._matching_jobs(queue, kind, state, tenant, unsuccessful));
end $$;

comment on function slotwise.retry_jobs is
    'Retries every failed, cancelled or expired job that matches all the filters given, and returns their number.';
