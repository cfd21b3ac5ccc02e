-- Quantities, devices and labels. A parsed quantity is a count of thousandths, kept as a JSON string to stay exact.

create or replace function slotwise._parse_quantity(argument text, resource text, quantity jsonb) returns text
language plpgsql as $$
declare
    given constant text := quantity #>> '{}';
    -- Cut apart by hand, since groups make a regular expression several times as slow.
    number constant text := rtrim(given, 'numkKMGTPEi');
    suffix constant text := substr(given, length(number) + 1);
    units numeric;
begin
    if length(given) > 400 then
        perform slotwise._refuse(argument,
            format('gives %s as %s characters; the limit is 400', slotwise._quoted(resource), length(given)));
    elsif given ~ '^\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?(?:[numkMGTPE]|[KMGTPE]i)?$' then
        units := number::numeric * case
            when suffix = '' then 1
            when suffix like '_i' then 1024::numeric ^ strpos('KMGTPE', left(suffix, 1))
            else 1000::numeric ^ (strpos('num kMGTPE', suffix) - 4)
        end;
    end if;
    if units is null or units > 1e19 then
        perform slotwise._refuse(argument, format(
            'gives %s as %s, which is not a quantity from 0 to 10E such as 2, 0.5, "500m" or "4Gi"',
            slotwise._quoted(resource), slotwise._quoted(given)));
    end if;
    -- Measured use is left out, since every heartbeat would repeat the warning.
    if suffix = 'm' and units > 0 and argument <> 'usage' and resource ~* 'memory|storage|disk|^(mem|v?ram)$' then
        perform slotwise._warn(format('%s gives %s as %sm, which is %s bytes, since m means a thousandth; did you mean %3$sMi?',
            argument, slotwise._quoted(resource), ltrim(number, '+'), trim_scale(units)));
    end if;
    return ceil(units * 1000)::text;
end $$;

create or replace function slotwise._parse_resources(argument text, resources jsonb) returns jsonb
language plpgsql as $$
declare
    names constant text[] := slotwise._checked_keys(argument, resources, '{"cpu": "500m"}');
    amounts text[] := '{}';
begin
    for n in 1..cardinality(names) loop
        amounts[n] := slotwise._parse_quantity(argument, names[n], resources -> names[n]);
    end loop;
    return jsonb_object(names, amounts);
end $$;

-- A worker's resources, in which each kind of device counts too.
create or replace function slotwise._parse_capacity(resources jsonb, devices jsonb) returns jsonb
language plpgsql as $$
declare
    capacity jsonb := slotwise._parse_resources('resources', resources);
    device text;
    units jsonb;
    amount text;
begin
    perform slotwise._check_object('devices', devices, '{"gpu": ["0", "1"]}');
    for device, units in select * from jsonb_each(devices) loop
        if jsonb_typeof(units) <> 'array' or units @? 'strict $[*] ? (@.type() != "string")' then
            perform slotwise._refuse('devices',
                format('must give %s an array of names, such as ["0", "1"]', slotwise._quoted(device)));
        end if;
        perform slotwise._check_limit('devices', jsonb_array_length(units), 1024, 'units of one kind');
        perform slotwise._check_name('a unit in devices', unit) from jsonb_array_elements_text(units) unit;
        perform slotwise._refuse('devices', format('names the unit %s twice', slotwise._quoted(unit)))
        from jsonb_array_elements_text(units) unit group by unit having count(*) > 1;

        amount := jsonb_array_length(units) * 1000;
        if capacity ->> device <> amount then
            perform slotwise._refuse('devices', format('and resources disagree on %s', slotwise._quoted(device)));
        end if;
        capacity := capacity || jsonb_build_object(device, amount);
    end loop;
    return capacity;
end $$;

-- The size of each unit, by device and in the order of `devices`. Null if there are none. `capacity` is from _parse_capacity.
create or replace function slotwise._parse_device_memory(device_memory jsonb, devices jsonb, capacity jsonb) returns jsonb
language plpgsql as $$
declare
    device text;
    given jsonb;
    units int;
    sizes text[];
    parsed jsonb := '{}';
begin
    foreach device in array slotwise._checked_keys('device_memory', device_memory, '{"gpu": "24Gi"}') loop
        given := device_memory -> device;
        units := jsonb_array_length(devices -> device);
        if units is null then
            perform slotwise._refuse('device_memory', format('names %s, which is not in devices', slotwise._quoted(device)));
        elsif capacity ? (device || '.memory') then
            perform slotwise._refuse('device_memory', format(
                'and the resource %s both give the memory of %s; leave out the resource',
                slotwise._quoted(device || '.memory'), slotwise._quoted(device)));
        elsif jsonb_typeof(given) <> 'array' then
            sizes := array_fill(slotwise._parse_quantity('device_memory', device || '.memory', given), array[units]);
        elsif jsonb_array_length(given) = units then
            sizes := array(
                select slotwise._parse_quantity('device_memory', device || '.memory', size) from jsonb_array_elements(given) size);
        else
            perform slotwise._refuse('device_memory', format(
                'gives %s a list of length %s, but its list of units has length %s; give one size for all, or one for each',
                slotwise._quoted(device), jsonb_array_length(given), units));
        end if;
        if '0' = any (sizes) then
            perform slotwise._refuse('device_memory',
                format('gives a unit of %s a size of 0; it must be more', slotwise._quoted(device)));
        end if;
        parsed := parsed || jsonb_build_object(device, sizes);
    end loop;
    return nullif(parsed, '{}');
end $$;

create or replace function slotwise._check_labels(labels jsonb) returns void
language plpgsql as $$
begin
    perform slotwise._check_object('labels', labels, '{"zone": "a"}');
    perform slotwise._check_size('labels', octet_length(labels::text));
    perform slotwise._refuse('labels',
        format('gives %s a JSON %s; a label is a string, number or boolean', slotwise._quoted(key), jsonb_typeof(value)))
    from jsonb_each(labels)
    where jsonb_typeof(value) not in ('string', 'number', 'boolean');
end $$;

-- Selectors compare a label's text.
create or replace function slotwise._label_texts(labels jsonb) returns jsonb
language sql immutable as $$
    select coalesce(jsonb_object_agg(key, value), '{}') from jsonb_each_text(labels)
$$;
