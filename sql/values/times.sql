-- Times that are given as text.

-- Refuses what people would read in different ways. A time without an offset is in the caller's zone.
create or replace function slotwise._parse_time(given text) returns timestamptz
language plpgsql strict as $$
begin
    if given ~* '((^|[^/])(UTC|GMT)|:[0-9.]+ *[a-z]{3,5}) *[+-] *[0:]*[1-9]' then
        raise invalid_datetime_format using message =
            'it is ambiguous, since Postgres reads UTC+2 as two hours behind UTC; write it as 2027-03-04T09:00:00+02:00';
    elsif given !~ '^ *[0-9]{4}-' and slotwise._depends_on_date_order(given) then
        raise invalid_datetime_format using message =
            'the order of day, month and year is ambiguous; write the year first, as in 2027-03-04T09:00:00Z';
    end if;
    return given::timestamptz;
end $$;

-- Also true of 13/04/2027, which only one order can read: its neighbours in a list are ambiguous.
create or replace function slotwise._depends_on_date_order(given text) returns boolean
language plpgsql set datestyle = 'ISO, MDY' as $$
declare
    date_order text;
    readings timestamptz[];
begin
    foreach date_order in array '{MDY, DMY, YMD}'::text[] loop
        perform set_config('datestyle', date_order, true);
        begin
            readings := readings || given::timestamptz;
        exception when data_exception then
            readings := array_append(readings, null);
        end;
    end loop;
    return readings[1] is distinct from readings[2] or readings[1] is distinct from readings[3];
end $$;
