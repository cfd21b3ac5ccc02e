-- The schedules of revision 1 go on firing as that revision read them, until they are put anew.

-- Reads an expression as the first release did, and says in `caveat` if this one would refuse it or read it otherwise.
create or replace function slotwise._parse_earlier_cron(expression text, out parsed slotwise.cron, out caveat text)
language plpgsql as $$
declare
    as_crontab slotwise.cron;
begin
    parsed := slotwise._parse_cron(expression, as_first_release => true);
    begin
        as_crontab := slotwise._parse_cron(expression, as_first_release => false);
        if as_crontab.needs_both_days <> parsed.needs_both_days then
            caveat := format(
                'cron %s fires when either day field matches, but crontab needs both when one starts with *; '
                'put the schedule again to follow crontab, or with a range in place of that * to keep its days',
                slotwise._quoted(expression));
        elsif not as_crontab.weekdays @> parsed.weekdays then
            caveat := format(
                'cron %s takes 0-SUN for the whole week, but in crontab it is Sunday alone; '
                'put the schedule again to follow crontab, or with 0-7 to keep its days', slotwise._quoted(expression));
        end if;
    exception when invalid_parameter_value then
        caveat := sqlerrm || '; put the schedule again with an expression that says what is meant';
    end;
end $$;

-- Parses a schedule that the first release stored, or leaves it with the error that keeps it from firing.
create or replace function slotwise._taken_from_first_release(stored slotwise.schedule) returns slotwise.schedule
language plpgsql as $$
declare
    reading record;
    option record;
begin
    select * into reading from slotwise._parse_earlier_cron(stored.cron);
    if slotwise._cron_zone(stored.cron) is not null then
        stored.timezone := slotwise._schedule_zone(stored.cron, stored.timezone);
    end if;
    -- One that could not fire so far has missed nothing.
    if stored.next_run_at is null and stored.error is not null then
        stored.covered_until := clock_timestamp();
        stored.error := null;
    end if;
    stored.parsed := reading.parsed;
    stored.caveat := reading.caveat;
    for option in select * from jsonb_each(stored.job) o where slotwise._is_interval_with_comma(o.key, o.value) loop
        stored.job := stored.job || jsonb_build_object(option.key, (option.value #>> '{}')::interval);
        stored.caveat := concat_ws('; ', stored.caveat, format('its job''s %s of %s means %s; put the schedule again '
            'without the comma', option.key, option.value, stored.job ->> option.key));
    end loop;
    return stored;
exception when invalid_parameter_value then
    stored.parsed := null;
    stored.next_run_at := null;
    stored.error := sqlerrm;
    return stored;
end $$;
