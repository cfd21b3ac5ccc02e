-- Fires schedules.

-- When the sweep next has to look at each schedule. The index schedule_by_turn has the same expression.
create or replace view slotwise._schedule_turn as
select name, case when next_run_at is null and error is null then '-infinity' else least(next_run_at, review_at) end as at
from slotwise.schedule;

create or replace function slotwise._save_schedule(changed slotwise.schedule) returns void
language plpgsql as $$
begin
    update slotwise.schedule s
    set (timezone, job, covered_until, next_run_at, last_run_at, last_job_id, error, parsed, caveat, review_at) = (
        changed.timezone, case when s.job = changed.job then s.job else changed.job end, -- a large one is not written again
        changed.covered_until, changed.next_run_at, changed.last_run_at, changed.last_job_id,
        changed.error, changed.parsed, changed.caveat, changed.review_at)
    where s.name = changed.name;
end $$;

-- Enqueues the firing at `fire_at`, and returns the schedule as that leaves it. A job that is refused loses this
-- firing; after any other failure it is still owed. An open transaction may hold the job's unique key, hence the short wait.
create or replace function slotwise._fire_schedule(due slotwise.schedule, fire_at timestamptz) returns slotwise.schedule
language plpgsql set lock_timeout = '20ms' as $$
begin
    select id into due.last_job_id
    from slotwise.enqueue_many(jsonb_build_array(due.job || jsonb_build_object('run_at', fire_at)));
    due.last_run_at := fire_at;
    due.covered_until := fire_at;
    due.error := null;
    return due;
exception
    when data_exception or program_limit_exceeded or no_data_found then
        due.covered_until := fire_at;
        due.error := regexp_replace(sqlerrm, '^jobs[[]0[]]: ', '');
        return due;
    when others then
        due.next_run_at := fire_at;
        due.error := case when sqlstate = '55P03' then due.error else sqlerrm end;
        return due;
end $$;

-- Fires a locked schedule if it is due, and stores when it is due next. Returns whether it fired.
create or replace function slotwise._attend_to_schedule(stored slotwise.schedule, now timestamptz) returns boolean
language plpgsql as $$
declare
    due slotwise.schedule := stored;
    firings record;
begin
    if (due.parsed).expression is distinct from due.cron then
        due := slotwise._taken_from_first_release(due);
    end if;
    -- The rules of a zone can change before a firing that is months away.
    if due.review_at <= now then
        due.review_at := now + interval '1 hour';
    end if;
    if (due.parsed).expression is not null then
        begin
            firings := slotwise._firings_around(due.parsed, due.timezone, due.covered_until, now);
            due.error := case
                when firings.next is null then 'it names a time that never comes'
                when due.next_run_at is not null then due.error
            end;
            due.next_run_at := firings.next;
            if firings.latest is not null then
                due := slotwise._fire_schedule(due, firings.latest);
            end if;
        exception when data_exception then
            -- As after a failover to a server that lacks the zone.
            due.next_run_at := null;
            due.error := sqlerrm;
        end;
    end if;
    if due is distinct from stored then
        perform slotwise._save_schedule(due);
    end if;
    return due.last_run_at is distinct from stored.last_run_at;
end $$;

-- A position also has the time at which the walk began, so that the walk ends however often schedules fall due.
create or replace function slotwise._sweep_schedules(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    started constant timestamptz := clock_timestamp();
    due_by constant timestamptz := coalesce((after ->> 2)::timestamptz, started);
    work slotwise.sweep_work := row(0, 0, 0, null);
    turn record;
    due slotwise.schedule;
begin
    perform slotwise._withhold_warnings();
    for turn in
        select t.at, t.name from slotwise._schedule_turn t
        where (t.at, t.name) > (slotwise._time_in(after, 0), slotwise._name_in(after, 1)) and t.at <= due_by
        order by t.at, t.name limit max_rows
    loop
        work.rows := work.rows + 1;
        select * into due from slotwise.schedule s where s.name = turn.name for update skip locked;
        if found then
            work.bytes := work.bytes + octet_length(due.job::text);
            work.changed := work.changed + slotwise._attend_to_schedule(due, clock_timestamp())::int;
        end if;
        -- A step of firings can take longer than a pass may.
        if work.rows >= max_rows or work.bytes >= max_bytes
            or slotwise._budget_is_spent(work.rows, work.bytes, statement_timestamp()) then
            work.resume_at := jsonb_build_array(turn.at, turn.name, due_by);
            exit;
        end if;
    end loop;
    return work;
end $$;
