-- Argument checks. A bad argument raises 22023, a passed limit 54000, and an unknown name P0002.

create or replace function slotwise._refuse(argument text, cause text) returns void
language plpgsql as $$
begin
    raise invalid_parameter_value using message = argument || ' ' || cause;
end $$;

-- Only a transaction's first warning is raised, so that a list of jobs does not repeat it.
create or replace function slotwise._warn(warning text) returns void
language plpgsql as $$
begin
    if current_setting('slotwise.warned', true) is distinct from 'on' then
        raise warning using message = warning;
        perform slotwise._withhold_warnings();
    end if;
end $$;

create or replace function slotwise._withhold_warnings() returns void
language plpgsql as $$
begin
    perform set_config('slotwise.warned', 'on', true);
end $$;

create or replace function slotwise._check_limit(argument text, amount bigint, most bigint, unit text) returns void
language plpgsql as $$
begin
    if amount > most then
        raise program_limit_exceeded
            using message = format('%s has %s %s; the limit is %s', argument, amount, unit, most);
    end if;
end $$;

-- A user's text as part of a message: short, in quotes and on one line.
create or replace function slotwise._quoted(value text) returns text
language sql stable as $$
    select coalesce(to_json(slotwise._left(value, 80) || case when length(value) > 80 then '...' else '' end)::text, 'null')
$$;

create or replace function slotwise._is_name(value text) returns boolean
language sql immutable as $$
    select value <> '' and (octet_length(value) <= 255 or length(value) <= 255)
$$;

create or replace function slotwise._is_integer(value jsonb) returns boolean
language sql immutable as $$
    select value @? 'strict $ ? (@ >= -2147483648 && @ <= 2147483647 && @.floor() == @)'
$$;

create or replace function slotwise._check_name(argument text, value text) returns void
language plpgsql as $$
begin
    if slotwise._is_name(value) then
        return;
    elsif value is null or value = '' then
        perform slotwise._refuse(argument, 'is missing or empty; it needs 1 to 255 characters');
    end if;
    perform slotwise._check_limit(argument, length(value), 255, 'characters');
end $$;

create or replace function slotwise._check_optional_name(argument text, value text) returns void
language plpgsql as $$
begin
    if value is not null then
        perform slotwise._check_name(argument, value);
    end if;
end $$;

create or replace function slotwise._check_names(argument text, names text[]) returns void
language plpgsql as $$
begin
    if array_ndims(names) is distinct from 1 then
        perform slotwise._refuse(argument, 'must list at least one name');
    end if;
    perform slotwise._check_limit(argument, cardinality(names), 1024, 'names');
    perform slotwise._check_name('a name in ' || argument, name) from unnest(names) name;
end $$;

-- The checks from here on let null pass, since it stands for a default.

create or replace function slotwise._check_at_least(argument text, value numeric, least_value int) returns void
language plpgsql as $$
begin
    if value < least_value then
        perform slotwise._refuse(argument, format('must be at least %s, not %s', least_value, value));
    end if;
end $$;

create or replace function slotwise._check_interval(argument text, value interval, may_be_zero boolean) returns void
language plpgsql as $$
begin
    if value < interval '0' then
        perform slotwise._refuse(argument, format('must not be negative, but is %s', value));
    elsif value = interval '0' and not may_be_zero then
        perform slotwise._refuse(argument, 'must be longer than zero');
    end if;
end $$;

create or replace function slotwise._check_choice(argument text, value text, choices text[]) returns void
language plpgsql as $$
begin
    if value <> all (choices) then
        perform slotwise._refuse(argument,
            format('must be one of %s, not %s', array_to_string(choices, ', '), slotwise._quoted(value)));
    end if;
end $$;

-- The keys of an object whose keys must be names. It runs no query unless it refuses, since a list may call it for each job.
create or replace function slotwise._checked_keys(argument text, value jsonb, example text) returns text[]
language plpgsql as $$
declare
    listed jsonb;
    keys text[] := '{}';
begin
    if jsonb_typeof(value) <> 'object' then
        perform slotwise._refuse(argument,
            format('must be a JSON object such as %s, not %s', example, slotwise._quoted(value::text)));
    end if;
    listed := jsonb_path_query_array(coalesce(value, '{}'), '$.keyvalue().key');
    if jsonb_array_length(listed) > 1024 then
        perform slotwise._check_limit(argument, jsonb_array_length(listed), 1024, 'entries');
    end if;
    for n in 1..jsonb_array_length(listed) loop
        keys[n] := listed ->> n - 1;
        if not slotwise._is_name(keys[n]) then
            perform slotwise._check_name('a key in ' || argument, keys[n]);
        end if;
    end loop;
    return keys;
end $$;

create or replace function slotwise._check_object(argument text, value jsonb, example text) returns void
language plpgsql as $$
begin
    perform slotwise._checked_keys(argument, value, example);
end $$;

create or replace function slotwise._check_size(argument text, bytes bigint) returns void
language plpgsql as $$
begin
    if bytes > 16 * 1024 * 1024 then
        raise program_limit_exceeded using message = format('%s has %s bytes; the limit is 16 MiB', argument, bytes);
    end if;
end $$;
