-- Cancelling. It never waits: a job that is running or locked gets a standing request, which a sweep carries out.

create or replace function slotwise._assignments_to_cancel(job_ids bigint[]) returns setof slotwise.assignment
language sql stable as $$
    select * from slotwise.assignment a
    where a.job_id = any (job_ids) and (select true from slotwise._current_cancellation c where c.job_id = a.job_id limit 1)
$$;

-- Returns how many of the jobs had not finished.
create or replace function slotwise._cancel(job_ids bigint[]) returns bigint
language plpgsql as $$
declare
    ended constant bigint[] := slotwise._end_waiting(job_ids, 'cancelled', null);
    others constant bigint[] := array(select unnest(job_ids) except select unnest(ended));
    requested bigint;
begin
    if others = '{}' then
        return cardinality(ended);
    end if;
    perform slotwise._check_jobs_are_as_seen(others);
    insert into slotwise.cancellation (job_id, run)
    select id, slotwise._current_run(id) from unnest(others) id where slotwise._final_state(id) is null;
    get diagnostics requested = row_count;
    if requested > 0 then
        perform slotwise._request_stops(array(select a from slotwise._assignments_to_cancel(others) a), 'cancelled'),
            slotwise._mark_holders_as_changed(others), slotwise._publish('sweep');
    end if;
    return cardinality(ended) + requested;
end $$;

create or replace function slotwise.cancel(job_id bigint) returns boolean
language plpgsql security definer as $$
begin
    perform slotwise._check_job_exists(job_id);
    return slotwise._cancel(array[job_id]) > 0;
end $$;

comment on function slotwise.cancel is
    'Cancels a waiting job, or asks its worker to stop a running one. False if the job had already finished.';

-- For the level `client`, for which a call of cancel() for each of many jobs is too slow. It passes over unknown ids.
create or replace function slotwise._cancel_each(job_ids bigint[]) returns bigint
language plpgsql security definer as $$
begin
    return slotwise._cancel(array(select j.id from slotwise.job j where j.id = any (job_ids)));
end $$;

create or replace function slotwise.cancel_jobs(
    queue text = null, kind text = null, state text = null, tenant text = null, worker text = null, before bigint = null,
    max_count int = null, batch text = null, finished_after timestamptz = null, finished_before timestamptz = null
) returns bigint
language plpgsql security definer as $$
declare
    filter constant slotwise.job_filter := row(
        queue, kind, state, tenant, worker, before, max_count, batch, finished_after, finished_before);
begin
    return slotwise._cancel(slotwise._find_jobs(filter, '{scheduled, blocked, queued, running}'));
end $$;

comment on function slotwise.cancel_jobs is
    'Cancels every unfinished job that matches all the filters given, and returns their number.';
