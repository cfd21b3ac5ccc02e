-- A sweep walks an index in steps: `_sweep_<name>(after, max_rows, max_bytes)`. A step reads the rows that follow the
-- position `after`, which is null at first, and acts on those that are not locked. Its `resume_at` lies beyond the
-- rows that had to stay, and is null at the end of the walk. Where the index has only the first part of the position,
-- the step sets `enable_sort = off`, or stale statistics could make it sort all the rows that are left.

-- One pass: as many steps as the budget allows. There is no row while another replica runs that sweep.
-- A replica whose pass met a statement_timeout gives a `divisor`, and gets a single step that much smaller.
create or replace function slotwise._run_sweep(revision int, name text, after jsonb, divisor int = 1)
returns setof slotwise.sweep_work
language plpgsql security definer set lock_timeout = '1s' as $$
declare
    started constant timestamptz := clock_timestamp();
    budget constant slotwise._sweep_budget := (select b from slotwise._sweep_budget b);
    pass slotwise.sweep_work := row(0, 0, 0, after);
    step slotwise.sweep_work;
begin
    perform slotwise._check_revision('this scheduler', revision);
    if not pg_try_advisory_xact_lock(x'736c6f73'::int, hashtext(name)) then
        return;
    end if;
    loop
        execute format('select * from slotwise.%I($1, $2, $3)', '_sweep_' || name)
        into step using pass.resume_at, greatest(budget.step_rows / divisor, 2), budget.step_bytes / divisor;
        pass := row(pass.rows + step.rows, pass.bytes + step.bytes, pass.changed + step.changed, step.resume_at);
        exit when pass.resume_at is null or divisor > 1 or slotwise._budget_is_spent(pass.rows, pass.bytes, started);
    end loop;
    return next pass;
end $$;

-- The parts of a position, which is a JSON array. Before the first step each is the lowest of its type.
create or replace function slotwise._time_in(after jsonb, part int) returns timestamptz
language sql stable as $$
    select coalesce((after ->> part)::timestamptz, '-infinity')
$$;

create or replace function slotwise._number_in(after jsonb, part int) returns bigint
language sql immutable as $$
    select coalesce((after ->> part)::bigint, 0)
$$;

create or replace function slotwise._name_in(after jsonb, part int) returns text
language sql immutable as $$
    select coalesce(after ->> part, '')
$$;

create or replace function slotwise._uuid_in(after jsonb, part int) returns uuid
language sql immutable as $$
    select coalesce((after ->> part)::uuid, '00000000-0000-0000-0000-000000000000')
$$;

-- The work of a step that read a page of small rows, of which the last is at `last`.
create or replace function slotwise._page_done(rows bigint, max_rows int, changed bigint, last jsonb)
returns slotwise.sweep_work
language sql immutable as $$
    select row(rows, 0, changed, case when rows >= max_rows then last end)::slotwise.sweep_work
$$;
