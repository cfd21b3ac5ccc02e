-- When a parsed cron expression fires, by the rules that Postgres has for its zone.

-- What the day of the month can call this date: 15, L for the last day, 15W for the weekday of the month that is
-- nearest to the 15th, and LW for the last weekday. Those that do not apply are null.
create or replace function slotwise._day_names(day int, weekday int, last_day int) returns text[]
language sql immutable as $$
    select array[
        day::text,
        case when day = last_day then 'L' end,
        case when weekday between 1 and 5 then day::text || 'W' end,
        case when weekday = 5 and day < last_day then (day + 1)::text || 'W' end,
        case when weekday = 5 and day + 2 = last_day then last_day::text || 'W' end,
        case when weekday = 1 then (day - 1)::text || 'W' end,
        case when weekday = 1 and day = 3 then '1W' end,
        case when weekday between 1 and 5 and day = last_day or weekday = 5 and day + 2 >= last_day then 'LW' end]
$$;

-- The same for the day of the week: 5 for a Friday, 5#2 for the month's second, and 5#L for its last.
create or replace function slotwise._weekday_names(day int, weekday int, last_day int) returns text[]
language sql immutable as $$
    select array[
        weekday::text,
        weekday::text || '#' || ((day + 6) / 7)::text,
        case when day + 7 > last_day then weekday::text || '#L' end]
$$;

create or replace function slotwise._fires_on(cron slotwise.cron, date timestamp) returns boolean
language plpgsql immutable as $$
declare
    day constant int := date_part('day', date);
    weekday constant int := date_part('dow', date);
    last_day constant int := date_part('day', date_trunc('month', date) + interval '1 month' - interval '1 day');
    by_day constant boolean := cron.days && slotwise._day_names(day, weekday, last_day);
    by_weekday constant boolean := cron.weekdays && slotwise._weekday_names(day, weekday, last_day);
begin
    return case when cron.needs_both_days then by_day and by_weekday else by_day or by_weekday end;
end $$;

-- The first of these ascending numbers above `value`, or else `overflow`.
create or replace function slotwise._next_above(numbers int[], value float8, overflow int) returns int
language sql immutable as $$
    select coalesce(numbers[width_bucket(value::int, numbers) + 1], overflow)
$$;

-- The first reading of a clock that matches, later than `after`, which is a whole second, and before `until`.
create or replace function slotwise._next_reading(cron slotwise.cron, after timestamp, until timestamp) returns timestamp
language plpgsql immutable as $$
declare
    reading timestamp := after + interval '1 second';
begin
    while reading < until loop
        if date_part('month', reading) <> all (cron.months) then
            reading := date_trunc('month', reading) + interval '1 month';
        elsif not slotwise._fires_on(cron, reading) then
            reading := date_trunc('day', reading) + interval '1 day';
        elsif date_part('hour', reading) <> all (cron.hours) then
            reading := date_trunc('day', reading)
                + make_interval(hours => slotwise._next_above(cron.hours, date_part('hour', reading), 24));
        elsif date_part('minute', reading) <> all (cron.minutes) then
            reading := date_trunc('hour', reading)
                + make_interval(mins => slotwise._next_above(cron.minutes, date_part('minute', reading), 60));
        elsif date_part('second', reading) <> all (cron.seconds) then
            reading := date_trunc('minute', reading)
                + make_interval(secs => slotwise._next_above(cron.seconds, date_part('second', reading), 60));
        else
            return reading;
        end if;
    end loop;
    return null;
end $$;

-- How far the clock of the session's zone is ahead of UTC.
create or replace function slotwise._utc_offset(moment timestamptz) returns interval
language sql stable as $$
    select make_interval(secs => date_part('timezone', moment))
$$;

-- The last second, from `since` on, before the session's zone takes the offset that it has at `changed`.
create or replace function slotwise._last_second_before_change(since timestamptz, changed timestamptz) returns timestamptz
language plpgsql stable as $$
declare
    middle timestamptz;
begin
    while changed - since > interval '1 second' loop
        middle := since + make_interval(secs => floor(date_part('epoch', changed - since) / 2));
        if slotwise._utc_offset(middle) = slotwise._utc_offset(changed) then
            changed := middle;
        else
            since := middle;
        end if;
    end loop;
    return since;
end $$;

-- Whether the clock was put back, and has shown this time before.
create or replace function slotwise._is_repeated(moment timestamptz) returns boolean
language plpgsql stable as $$
declare
    earlier constant interval := slotwise._utc_offset(moment - interval '24 hours');
    put_back constant interval := earlier - slotwise._utc_offset(moment);
begin
    return put_back > interval '0' and slotwise._utc_offset(moment - put_back) = earlier;
end $$;

-- The first firing later than `after`, or null if there is none. It goes from one stretch of constant offset to the next.
-- The zone is made the session's because "at time zone" takes CET and its like for abbreviations, without summer time.
create or replace function slotwise._next_firing(cron slotwise.cron, zone text, after timestamptz) returns timestamptz
language plpgsql set timezone = 'UTC' as $$
declare
    -- February 29 can take 40 years to fall on the same day of the week again.
    until constant timestamp := after::timestamp + interval '41 years';
    -- Longer than any change of the clocks, and shorter than the time between two.
    sight constant interval := '48 hours';
    ahead interval;
    firing timestamptz;
    seen timestamptz;
begin
    zone := set_config('timezone', zone, true);
    after := date_trunc('second', after);
    ahead := slotwise._utc_offset(after);
    loop
        firing := (slotwise._next_reading(cron, (after at time zone 'UTC') + ahead, until) - ahead) at time zone 'UTC';
        seen := least(firing, after + sight);
        if firing is null then
            return null;
        elsif slotwise._utc_offset(seen) <> ahead then
            after := slotwise._last_second_before_change(after, seen);
            -- A fixed time that the clock skips fires as it jumps.
            if cron.is_fixed_time and firing <= after + (slotwise._utc_offset(seen) - ahead) then
                return after + interval '1 second';
            end if;
            ahead := slotwise._utc_offset(seen);
        elsif seen < firing then
            after := greatest(seen, firing - sight);
            ahead := slotwise._utc_offset(after);
        elsif cron.is_fixed_time and slotwise._is_repeated(firing) then
            after := firing;
        else
            return firing;
        end if;
    end loop;
end $$;

-- The `latest` firing later than `after` and no later than `until`, if there is one, and the `next` one after `until`.
create or replace function slotwise._firings_around(
    cron slotwise.cron, zone text, after timestamptz, until timestamptz, out latest timestamptz, out next timestamptz
)
language plpgsql as $$
declare
    none_after timestamptz := until;
    middle timestamptz;
begin
    next := slotwise._next_firing(cron, zone, after);
    while next <= until loop
        latest := next;
        next := slotwise._next_firing(cron, zone, latest);
        exit when (next <= until) is not true;
        -- Halving the gap, so that a year's outage of an every-second schedule takes some 25 steps.
        middle := next + make_interval(secs => date_part('epoch', none_after - next) / 2);
        latest := slotwise._next_firing(cron, zone, middle);
        if latest <= until then
            next := latest;
        else
            none_after := middle;
        end if;
    end loop;
end $$;
