-- Where the members of a gang meet.

-- The host of `host`, `host:port`, `[::1]:port`, `::1` or a URL. Null if the address has none, as in `:80`.
create or replace function slotwise._host_of(address text) returns text
language sql immutable as $$
    select nullif(case
        when authority like '[%' then substring(authority from '^\[([^]]*)')
        when authority like '%:%:%' then authority
        else split_part(authority, ':', 1)
    end, '')
    from substring(btrim(address) from '^(?:[A-Za-z][A-Za-z0-9+.-]*://)?(?:[^/?#]*@)?([^/?#]*)') authority
$$;

-- A port for member 0, below those that Linux and Kubernetes hand out. The caller holds the lock on assignment numbers.
--
-- Several workers can share a machine under unlike addresses, so it looks for one that no gang at all has. Only where
-- those are scarce does it settle for one that is free on that worker and host. Each attempt starts the search
-- elsewhere, since the last one's port may still be taken, and so do the gangs of other databases.
create or replace function slotwise._choose_port(gang_id bigint, attempt int, life uuid, peer jsonb) returns int
language plpgsql as $$
declare
    lowest constant int := 20000;
    count constant int := 10000;
    start constant bigint := abs(hashtext(life || ' ' || gang_id)::bigint) + attempt * 1009::bigint;
    candidate int;
begin
    for step in 0 .. count + 100 loop
        -- The stride shares no factor with the count, so it visits every port.
        candidate := lowest + (start + step * 37) % count;
        exit when not exists (
            select from slotwise.gang_run g
            where g.port = candidate and (
                step < 100 or g.peers @> jsonb_build_array(jsonb_build_object('worker', peer -> 'worker'))
                or g.peers @> jsonb_build_array(jsonb_build_object('host', peer -> 'host'))));
    end loop;
    return candidate;
end $$;

-- Records a gang's attempt, with the `peers` that its members receive. `members` is an array of {"worker"}.
create or replace function slotwise._begin_gang_run(gang_id bigint, attempt int, failures int, members jsonb) returns void
language plpgsql as $$
declare
    peers constant jsonb[] := array(
        select (
            select jsonb_build_object(
                'worker', w.name, 'address', w.address, 'host', coalesce(slotwise._host_of(w.address), w.host, w.name))
            from slotwise.worker w where w.id = (m.value ->> 'worker')::uuid)
        from jsonb_array_elements(members) with ordinality as m (value, n) order by m.n);
    port constant int := slotwise._choose_port(gang_id, attempt, (members -> 0 ->> 'worker')::uuid, peers[1]);
begin
    insert into slotwise.gang_run
    select gang_id, attempt, failures, jsonb_agg(p.peer || jsonb_build_object('port', port) order by p.n), port
    from unnest(peers) with ordinality as p (peer, n);
end $$;
