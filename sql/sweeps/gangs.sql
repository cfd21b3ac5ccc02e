-- Settles gangs. Reports cannot: two members that finish together each see the other still open.

-- All the members have ended: the gang completes, fails, is cancelled or retries, as one. Returns the bytes that it copied.
create or replace function slotwise._settle_gang(run slotwise.gang_run) returns bigint
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    job record;
    members record;
    first_error text;
    final slotwise.final_state;
begin
    select j.class, j.queue into job from slotwise.job j where j.id = run.job_id;
    select bool_and(h.outcome = 'completed') as completed,
        bool_or(h.outcome in ('failed', 'timed_out', 'lost')) as charged,
        bool_or(h.outcome in ('failed', 'timed_out', 'lost') and h.retry_at is null) as for_good,
        max(h.retry_at) as retry_at,
        (array_agg(h.ctid order by h.finished_at) filter (where h.outcome in ('failed', 'timed_out', 'lost')))[1] as first_failure,
        (array_agg(h.result) filter (where h.member = 0))[1] as result,
        min(h.worker) filter (where h.member = 0) as worker
    into members
    from slotwise.history h where h.job_id = run.job_id and h.attempt = run.attempt and h.outcome is not null;
    select h.error into first_error from slotwise.history h where h.ctid = members.first_failure;

    final := case
        when members.completed then 'completed'
        when (select true from slotwise._current_cancellation c where c.job_id = run.job_id limit 1) then 'cancelled'
        when members.for_good then 'failed'
        when members.retry_at is null then 'cancelled'
    end;
    delete from slotwise.gang_run g where g.job_id = run.job_id;
    insert into slotwise.history (job_id, finished_at, attempt, state, worker, result, error, retry_at)
    values (
        run.job_id, now, run.attempt, final, members.worker, case when members.completed then members.result end,
        first_error, case when final is null then members.retry_at end);

    if final is null then
        perform slotwise._admit(array[row(
            run.job_id, members.retry_at, job.class, run.attempt, run.failures + members.charged::int, null, 0, job.queue
        )::slotwise.deferred_item]);
    else
        perform slotwise._publish_finished(job.queue, final, array[run.job_id], now);
    end if;
    return coalesce(pg_column_size(members.result), 0) + coalesce(octet_length(first_error), 0);
end $$;

create or replace function slotwise._sweep_gangs(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    gangs cursor for
        select g as run, ended.rows, ended.broken,
            (select true from slotwise.assignment a where a.job_id = g.job_id limit 1) as has_open_members
        from slotwise.gang_run g, lateral (
            select count(*) as rows, bool_or(h.attempt = g.attempt and h.outcome <> 'completed') as broken
            from slotwise.history h where h.job_id = g.job_id
        ) ended
        where g.job_id > slotwise._number_in(after, 0) order by g.job_id;
    running slotwise.assignment[];
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    for gang in gangs loop
        step.rows := step.rows + 1 + gang.rows;
        if gang.has_open_members is null then
            step.bytes := step.bytes + slotwise._settle_gang(gang.run);
            step.changed := step.changed + 1;
        elsif gang.broken then
            running := array(select a from slotwise.assignment a where a.job_id = (gang.run).job_id);
            step.rows := step.rows + cardinality(running);
            step.changed := step.changed + slotwise._request_stops(running, 'cancelled');
        end if;
        if step.rows >= max_rows or step.bytes >= max_bytes then
            step.resume_at := jsonb_build_array((gang.run).job_id);
            exit;
        end if;
    end loop;
    return step;
end $$;
