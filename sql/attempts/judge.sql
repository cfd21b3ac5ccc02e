-- Decides what follows from the end of an attempt: a retry, and when, or the end of its job.

-- Doubles with each failure and adds up to a fifth. At the maximum the jitter goes downward instead.
create or replace function slotwise._back_off(failures int, first_delay interval, max_delay interval) returns interval
language sql as $$
    select make_interval(secs => greatest(
        least(first * 2 ^ least(failures, 60) * (1 + random() / 5), most * (1 - random() / 10)),
        least(first, most)))
    from slotwise._seconds(coalesce(first_delay, '2 seconds')) first, slotwise._seconds(coalesce(max_delay, '1 hour')) most
$$;

-- What follows from a report: the `outcome`, `state`, `error` and `retry_at` of the attempt's row of history. `retry_at`
-- is null if the job is not to run again. A gang's member only proposes: a sweep decides for the gang.
create or replace function slotwise._judge_report(
    closed slotwise.assignment, now timestamptz, reported slotwise.outcome, error text, may_retry boolean,
    release_delay interval
) returns slotwise.history
language plpgsql as $$
declare
    ended slotwise.history;
    job record;
begin
    select j.max_attempts, j.retry_delay, j.retry_max_delay, j.timeout,
        (select true from slotwise._current_cancellation c where c.job_id = j.id limit 1) is not null as cancelled,
        (select s.reason from slotwise.stop s where (s.worker, s.assignment) = (closed.worker, closed.id)
            order by s.requested_at limit 1) as stop_reason
    into job from slotwise.job j where j.id = closed.job_id;

    ended.outcome := case
        when reported not in ('completed', 'lost') and job.stop_reason is not null then job.stop_reason
        when reported = 'failed' and closed.deadline <= now then 'timed_out'
        -- The caller's snapshot may be older than the stop.
        when reported = 'released' and closed.deadline <= now and slotwise._reads_one_snapshot() then 'timed_out'
        else reported
    end;
    ended.error := slotwise._cut(
        case when ended.outcome = 'timed_out' then concat_ws(': ', 'timed out after ' || job.timeout, error) else error end);

    if closed.of_daemon and (reported = 'released' or job.stop_reason is not null) then
        ended.state := 'cancelled';
    elsif ended.outcome = 'completed' then
        ended.state := 'completed';
    elsif job.cancelled or ended.outcome = 'cancelled' then
        ended.state := 'cancelled';
    elsif ended.outcome = 'preempted' then
        ended.retry_at := now;
    elsif ended.outcome = 'released' then
        ended.retry_at := slotwise._after(now, release_delay);
    elsif closed.failures + 1 >= job.max_attempts or ended.outcome = 'failed' and not may_retry then
        ended.state := 'failed';
    elsif ended.outcome = 'lost' and not exists (
        select from slotwise.history h where h.job_id = closed.job_id and h.outcome = 'lost' and h.attempt < closed.attempt
    ) then
        ended.retry_at := now;
    else
        ended.retry_at := now + slotwise._back_off(closed.failures, job.retry_delay, job.retry_max_delay);
    end if;

    if closed.in_gang then
        ended.state := null;
    end if;
    return ended;
end $$;
