-- Every end of an attempt other than completion: failed, timed out, lost, released or cancelled.

-- Doubles with each failure and adds up to a fifth. At the maximum the jitter goes downward instead.
create or replace function slotwise._back_off(failures int, first_delay interval, max_delay interval) returns interval
language sql as $$
    select make_interval(secs => greatest(
        least(first * 2 ^ least(failures, 60) * (1 + random() / 5), most * (1 - random() / 10)),
        least(first, most)))
    from slotwise._seconds(coalesce(first_delay, '2 seconds')) first, slotwise._seconds(coalesce(max_delay, '1 hour')) most
$$;

-- Judges an attempt that was just closed, and returns its row of history. `retry_at` is null if the job is not to
-- run again. A gang's member only proposes: a sweep decides for the gang.
create or replace function slotwise._judge_attempt(
    closed slotwise.assignment, reported slotwise.outcome, error text, may_retry boolean, release_delay interval
) returns slotwise.history
language plpgsql as $$
declare
    ended slotwise.history;
    job record;
begin
    select j.max_attempts, j.retry_delay, j.retry_max_delay, j.timeout,
        exists (select from slotwise.cancellation c where c.job_id = j.id) as cancelled,
        (select s.reason from slotwise.stop s where (s.worker, s.assignment) = (closed.worker, closed.id)
            order by s.requested_at limit 1) as stop_reason
    into job from slotwise.job j where j.id = closed.job_id;

    ended := row(
        closed.job_id, clock_timestamp(), closed.id, closed.assigned_at, closed.attempt, reported, null, null,
        case when closed.in_gang then closed.member end, closed.devices, null, slotwise._cut(error), null);
    if reported <> 'lost' and job.stop_reason is not null then
        ended.outcome := job.stop_reason;
    elsif reported = 'failed' and closed.deadline <= ended.finished_at then
        ended.outcome := 'timed_out';
    end if;
    if ended.outcome = 'timed_out' then
        ended.error := slotwise._cut(concat_ws(': ', 'timed out after ' || job.timeout, error));
    end if;

    if job.cancelled or ended.outcome = 'cancelled'
        or closed.of_daemon and (reported = 'released' or job.stop_reason is not null) then
        ended.state := 'cancelled';
    elsif ended.outcome = 'released' then
        ended.retry_at := slotwise._after(ended.finished_at, release_delay);
    elsif closed.failures + 1 >= job.max_attempts or ended.outcome = 'failed' and not may_retry then
        ended.state := 'failed';
    elsif ended.outcome = 'lost' and not exists (
        select from slotwise.history h where h.job_id = closed.job_id and h.outcome = 'lost' and h.attempt < closed.attempt
    ) then
        ended.retry_at := ended.finished_at;
    else
        ended.retry_at := ended.finished_at + slotwise._back_off(closed.failures, job.retry_delay, job.retry_max_delay);
    end if;

    if closed.in_gang then
        ended.state := null;
    end if;
    return ended;
end $$;

-- Closes those of the assignments that the worker holds, and returns them. `errors` is keyed by assignment.
create or replace function slotwise._end_attempts(
    holder uuid, assignments bigint[], reported slotwise.outcome, errors jsonb, may_retry boolean, release_delay interval
) returns bigint[]
language plpgsql as $$
declare
    self record;
    closed slotwise.assignment;
    ended slotwise.history;
    endings slotwise.history[] := '{}';
    retries slotwise.deferred_item[] := '{}';
    needs_sweep boolean := false;
begin
    select w.name, w.pool, w.end_reason into self from slotwise.worker w where w.id = holder;
    for closed in
        delete from slotwise.assignment a where a.ctid = any ((select slotwise._held_rows(holder, assignments))::tid[])
        returning a.*
    loop
        ended := slotwise._judge_attempt(closed, reported,
            case reported when 'lost' then format('lost: worker %s was %s', self.name, self.end_reason)
                else errors ->> closed.id::text end,
            may_retry, release_delay);
        ended.worker := self.name;
        endings := endings || ended;
        needs_sweep := needs_sweep or closed.in_gang or closed.of_daemon;
        if ended.retry_at is not null and not closed.in_gang then
            retries := retries || row(
                closed.job_id, ended.retry_at, (select j.class from slotwise.job j where j.id = closed.job_id), closed.attempt,
                closed.failures + (ended.outcome <> 'released')::int, null, 0, closed.queue)::slotwise.deferred_item;
        end if;
    end loop;

    insert into slotwise.history select * from unnest(endings);
    perform slotwise._publish('ended', holder, pool => self.pool, name => e.outcome::text, ids => array_agg(e.assignment))
    from unnest(endings) e group by e.outcome;
    perform slotwise._publish_finished(e.queue, e.state, array_agg(e.job_id), max(e.finished_at))
    from (select *, (select j.queue from slotwise.job j where j.id = job_id) from unnest(endings) where state is not null) e
    group by e.queue, e.state;
    if retries <> '{}' then
        perform slotwise._admit(retries);
    end if;
    if needs_sweep then
        perform slotwise._publish('sweep');
    end if;
    return array(select e.assignment from unnest(endings) e);
end $$;

create or replace function slotwise.fail_many(worker uuid, assignments bigint[], errors text[], retry boolean = true)
returns setof bigint
language plpgsql security definer as $$
declare
    cut_errors constant text[] := case when errors is not null then array(select slotwise._cut(unnest(errors))) end;
begin
    return query select unnest(slotwise._end_attempts(worker, assignments, 'failed',
        slotwise._by_assignment('errors', assignments, cut_errors), coalesce(retry, true), null));
    if found then
        perform slotwise._lift_backpressure(worker);
    end if;
end $$;

comment on function slotwise.fail_many is 'Fails assignments, each with its error, and returns those accepted.';

create or replace function slotwise.fail(worker uuid, assignment bigint, error text, retry boolean = true) returns boolean
language plpgsql security definer as $$
begin
    return exists (select from slotwise.fail_many(worker, array[assignment], array[error], retry));
end $$;

comment on function slotwise.fail is
    'Fails an assignment. The job retries after a back-off while it has attempts left, unless retry is false.';

create or replace function slotwise.release_many(
    worker uuid, assignments bigint[], delay interval = '0', backpressure boolean = false
) returns setof bigint
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    perform slotwise._check_interval('delay', delay, true);
    return query select unnest(slotwise._end_attempts(worker, assignments, 'released', null, true, coalesce(delay, '0')));
    if found and backpressure then
        insert into slotwise.backpressure values (worker, clock_timestamp() + interval '5 seconds');
        perform slotwise._publish('worker', subject => worker);
    end if;
end $$;

comment on function slotwise.release_many is 'Hands assignments back without charge, and returns those accepted.';

create or replace function slotwise.release(
    worker uuid, assignment bigint, delay interval = '0', backpressure boolean = false
) returns boolean
language plpgsql security definer as $$
begin
    return exists (select from slotwise.release_many(worker, array[assignment], delay, backpressure));
end $$;

comment on function slotwise.release is
    'Hands an assignment back without charge. Backpressure pauses the worker until it finishes a job or 5 s pass.';
