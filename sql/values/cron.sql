-- Reads cron expressions and the names of zones. firings.sql works out when they fire.

-- A name as a number. `names` are those of the field's values, from its lowest on.
create or replace function slotwise._cron_value(word text, names text[], lowest int) returns int
language sql immutable as $$
    select case when word ~ '^[0-9]+$' then least(word::numeric, 100000)::int
        else array_position(names, word) + lowest - 1 end
$$;

-- What one field allows: numbers, and in the day fields also the other names of `_day_names` and `_weekday_names`.
-- `place` counts from 1 for the seconds.
create or replace function slotwise._parse_cron_field(argument text, field text, place int, as_first_release boolean)
returns text[]
language plpgsql as $$
declare
    title constant text := ('{second, minute, hour, day of the month, month, day of the week}'::text[])[place];
    lowest constant int := (array[0, 0, 0, 1, 1, 0])[place];
    highest constant int := (array[59, 59, 23, 31, 12, 7])[place];
    -- Sunday is both 0 and 7.
    size constant int := case place when 6 then 7 else highest - lowest + 1 end;
    names constant text[] := case place
        when 5 then '{JAN, FEB, MAR, APR, MAY, JUN, JUL, AUG, SEP, OCT, NOV, DEC}'
        when 6 then '{SUN, MON, TUE, WED, THU, FRI, SAT}'
    end;
    allowed text[] := '{}';
    entry text;
    parts text[];
    first int;
    last int;
    step int;
    week text;
begin
    foreach entry in array regexp_split_to_array(field, ',') loop
        if place = 4 and entry ~ '^(LW?|0*([1-9]|[12][0-9]|3[01])W)$' then
            allowed := allowed || ltrim(entry, '0');
            continue;
        end if;
        parts := regexp_match(entry,
            '^(?:([*])|([0-9]+|[A-Z]{3})(?:-([0-9]+|[A-Z]{3}))?)?(?:/([0-9]+))?(?:#0*([1-5])|#?(L))?$');
        step := coalesce(slotwise._cron_value(parts[4], null, 0), 1);
        week := coalesce(parts[5], parts[6]);
        first := case when parts[2] is null then lowest else slotwise._cron_value(parts[2], names, lowest) end;
        last := case
            -- SAT-SUN ends on the later Sunday. To the first release, so did 0-SUN.
            when place = 6 and parts[3] = 'SUN' and (first > 0 or as_first_release and parts[2] <> 'SUN') then 7
            when parts[3] is not null then slotwise._cron_value(parts[3], names, lowest)
            when parts[2] is null or parts[4] is not null then highest
            else first
        end;
        if (coalesce(parts[1], parts[2], parts[4]) is not null and lowest <= first and first <= last and last <= highest
            and step > 0 and (week is null or place = 6)) is not true then
            perform slotwise._refuse(argument, format(
                'is not valid: the %s is %s; write *, a list, a range or a step, with values %s to %s%s',
                title, slotwise._quoted(field), lowest, highest, ' or ' || names[1] || ' to ' || names[size]));
        elsif step > size and not as_first_release then
            perform slotwise._refuse(argument, format(
                'has the step %s in the %s, which has only %s values: a step starts anew with each run through its field',
                parts[4], title, size));
        end if;
        for value in first..last by step loop
            allowed := allowed || concat_ws('#', case place when 6 then value % 7 else value end, week);
        end loop;
    end loop;
    return allowed;
end $$;

create or replace function slotwise._ascending(numbers text[]) returns int[]
language sql immutable as $$
    select array(select distinct number::int from unnest(numbers) number order by 1)
$$;

-- The zone that an expression names itself, if it does.
create or replace function slotwise._cron_zone(expression text) returns text
language sql immutable as $$
    select substring(expression from '^[[:space:]]*(?:CRON_)?TZ=([^[:space:]]*)')
$$;

-- The first release allowed any step, and joined the day fields with "or" unless one began with a lone *.
create or replace function slotwise._parse_cron(expression text, as_first_release boolean) returns slotwise.cron
language plpgsql as $$
declare
    argument constant text := 'cron ' || slotwise._quoted(expression);
    nicknames constant jsonb := '{"@YEARLY": "0 0 1 1 *", "@ANNUALLY": "0 0 1 1 *", "@MONTHLY": "0 0 1 * *",
        "@WEEKLY": "0 0 * * 0", "@DAILY": "0 0 * * *", "@MIDNIGHT": "0 0 * * *", "@HOURLY": "0 * * * *"}';
    star constant text := case when as_first_release then '^[*](,|$)' else '^[*]' end;
    fields text[] := array(select (regexp_matches(upper(expression collate "C"), '[^[:space:]]+', 'g'))[1]);
    cron slotwise.cron;
begin
    if slotwise._cron_zone(expression) is not null then
        fields := fields[2:];
    end if;
    if fields[1] like '@%' then
        if cardinality(fields) > 1 or not nicknames ? fields[1] then
            perform slotwise._refuse(argument,
                'is none of @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly');
        end if;
        fields := string_to_array(nicknames ->> fields[1], ' ');
    end if;
    if cardinality(fields) = 5 then
        fields := '0'::text || fields;
    elsif cardinality(fields) <> 6 then
        perform slotwise._refuse(argument,
            format('has %s fields; it needs five, or six with seconds first', cardinality(fields)));
    end if;
    fields[4] := replace(fields[4], '?', '*');
    fields[6] := replace(fields[6], '?', '*');

    cron.expression := expression;
    cron.seconds := slotwise._ascending(slotwise._parse_cron_field(argument, fields[1], 1, as_first_release));
    cron.minutes := slotwise._ascending(slotwise._parse_cron_field(argument, fields[2], 2, as_first_release));
    cron.hours := slotwise._ascending(slotwise._parse_cron_field(argument, fields[3], 3, as_first_release));
    cron.days := slotwise._parse_cron_field(argument, fields[4], 4, as_first_release);
    cron.months := slotwise._ascending(slotwise._parse_cron_field(argument, fields[5], 5, as_first_release));
    cron.weekdays := slotwise._parse_cron_field(argument, regexp_replace(fields[6], '^[+]', ''), 6, as_first_release);
    cron.needs_both_days := fields[4] ~ star or fields[6] ~ star or fields[6] like '+%';
    cron.is_fixed_time := fields[1] || fields[2] || fields[3] !~ '[*/]';
    return cron;
end $$;

-- The name of a zone as Postgres spells it. Postgres also takes offsets such as UTC+2, but with their sign reversed.
create or replace function slotwise._zone_name(argument text, zone text) returns text
language plpgsql set timezone = 'UTC' as $$
declare
    spelt text;
begin
    -- pg_timezone_names reads a thousand files, so it is spared the usual names, which cannot be offsets.
    if zone ~* '^(UTC|[a-z]+(/[a-z_-]+)+)$' collate "C" then
        begin
            spelt := set_config('timezone', zone, true);
        exception when invalid_parameter_value then
            spelt := null;
        end;
    else
        select z.name into spelt from pg_timezone_names z where lower(z.name collate "C") = lower(zone collate "C");
    end if;
    if spelt is null or spelt ~ '^(posix|right/|localtime$|Factory$)' then
        perform slotwise._refuse(argument,
            format('%s is not the name of a zone, such as Europe/Berlin', slotwise._quoted(zone)));
    end if;
    return spelt;
end $$;
