-- Settles gangs. Reports cannot: two members that finish together each see the other still open.

-- All the members have ended: the gang completes, fails, is cancelled or retries, as one.
create or replace function slotwise._finish_gang(run slotwise.gang_run) returns void
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    job record;
    members record;
    final slotwise.final_state;
begin
    select j.class, j.queue into job from slotwise.job j where j.id = run.job_id;
    select bool_and(h.outcome = 'completed') as completed,
        bool_or(h.outcome in ('failed', 'timed_out', 'lost')) as charged,
        bool_or(h.outcome in ('failed', 'timed_out', 'lost') and h.retry_at is null) as for_good,
        max(h.retry_at) as retry_at,
        (array_agg(h.error order by h.finished_at) filter (where h.outcome in ('failed', 'timed_out', 'lost')))[1] as error,
        (array_agg(h.result) filter (where h.member = 0))[1] as result,
        min(h.worker) filter (where h.member = 0) as worker
    into members
    from slotwise.history h where h.job_id = run.job_id and h.attempt = run.attempt and h.outcome is not null;

    final := case
        when members.completed then 'completed'
        when exists (select from slotwise.cancellation c where c.job_id = run.job_id) then 'cancelled'
        when members.for_good then 'failed'
        when members.retry_at is null then 'cancelled'
    end;
    delete from slotwise.gang_run g where g.job_id = run.job_id;
    insert into slotwise.history (job_id, finished_at, attempt, state, worker, result, error, retry_at)
    values (
        run.job_id, now, run.attempt, final, members.worker, case when members.completed then members.result end,
        members.error, case when final is null then members.retry_at end);

    if final is null then
        perform slotwise._admit(array[row(
            run.job_id, members.retry_at, job.class, run.attempt, run.failures + members.charged::int, null, 0, job.queue
        )::slotwise.deferred_item]);
    else
        perform slotwise._publish_finished(job.queue, final, array[run.job_id], now);
    end if;
end $$;

create or replace function slotwise._sweep_gangs() returns bigint
language plpgsql as $$
declare
    gang record;
    changed bigint := 0;
begin
    for gang in
        select g as run, (select true from slotwise.assignment a where a.job_id = g.job_id limit 1) as has_open_members,
            (select true from slotwise.history h
            where h.job_id = g.job_id and h.attempt = g.attempt and h.outcome <> 'completed' limit 1) as broken
        from slotwise.gang_run g
    loop
        if gang.has_open_members is null then
            perform slotwise._finish_gang(gang.run);
            changed := changed + 1;
        elsif gang.broken then
            changed := changed + slotwise._stop_jobs(array[(gang.run).job_id]);
        end if;
    end loop;
    return changed;
end $$;
