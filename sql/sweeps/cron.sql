-- Fires schedules. A replica reads those that are due, works out their times, and advances each conditionally.

-- The schedules for one pass, from the name `after` on, and the `seconds` that the replica may spend on them.
create or replace function slotwise._due_schedules(after text)
returns table (name text, cron text, timezone text, covered_until timestamptz, now timestamptz, seconds float8)
language sql stable security definer as $$
    select due.name, due.cron, due.timezone, due.covered_until, statement_timestamp(), slotwise._seconds(b.pass_time)
    from slotwise._sweep_budget b, lateral (
        select page.*, sum(page.bytes) over (order by page.name) - page.bytes as bytes_before
        from (
            select s.name, s.cron, s.timezone, s.covered_until, pg_column_size(s.job) as bytes from slotwise.schedule s
            where s.name > coalesce(after, '')
                and (s.next_run_at <= statement_timestamp() or s.next_run_at is null and s.error is null)
            order by s.name limit b.step_rows
        ) page
    ) due
    where due.bytes_before < b.pass_bytes
    order by due.name
$$;

-- Enqueues the firing at `fire_at`, if there is one. False if another replica was first, or the schedule has changed
-- or is locked. The wait for a lock is short, because an open transaction may hold the job's unique key.
create or replace function slotwise._advance_schedule(
    schedule_name text, seen_until timestamptz, fire_at timestamptz, next_at timestamptz, problem text
) returns boolean
language plpgsql security definer set lock_timeout = '20ms' as $$
declare
    due slotwise.schedule;
begin
    select * into due from slotwise.schedule s where s.name = schedule_name and s.covered_until = seen_until
    for update skip locked;
    if not found then
        return false;
    end if;

    if fire_at is not null then
        begin
            select id into due.last_job_id
            from slotwise.enqueue_many(jsonb_build_array(due.job || jsonb_build_object('run_at', fire_at)));
            due.last_run_at := fire_at;
        exception
            when lock_not_available then
                return false;
            when data_exception or program_limit_exceeded or no_data_found then
                problem := sqlerrm;
        end;
    end if;
    update slotwise.schedule s
    set covered_until = coalesce(fire_at, seen_until), next_run_at = next_at, last_run_at = due.last_run_at,
        last_job_id = due.last_job_id, error = problem
    where s.name = schedule_name;
    return true;
end $$;
