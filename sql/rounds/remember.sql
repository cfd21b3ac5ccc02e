-- What a round leaves for later rounds. A pool of plain jobs writes none of it.

create or replace function slotwise._bind(pool_name text, now timestamptz, key text, home text) returns void
language plpgsql as $$
declare
    binding slotwise.sticky_binding;
begin
    select * into binding from slotwise.sticky_binding b where (b.pool, b.sticky_key) = (pool_name, key);
    if not found then
        insert into slotwise.sticky_binding values (pool_name, key, home, now);
    elsif binding.worker <> home or binding.needed_at < now - interval '1 hour' then
        -- A locked binding is being removed, by a transaction that the round must not wait for.
        update slotwise.sticky_binding set worker = home, needed_at = now where ctid = (
            select b.ctid from slotwise.sticky_binding b where (b.pool, b.sticky_key) = (pool_name, key) for update skip locked);
    end if;
    if binding.worker is distinct from home then
        insert into slotwise.event (topic, pool, name) values ('binding', pool_name, key);
    end if;
end $$;

-- The latest pending note on each subject. A value of null deletes.
create or replace function slotwise._pending_notes(pool_name text) returns table (key uuid, note jsonb)
language sql stable as $$
    select slotwise._hash((latest.note - 'value')::text), latest.note
    from (
        select distinct on (n.note ->> 'tenant' collate "C", n.note ->> 'queue' collate "C", n.note ->> 'topic' collate "C") n.note
        from slotwise.pending_notes p, jsonb_array_elements(p.notes) as n (note)
        where p.pool = pool_name
        order by n.note ->> 'tenant' collate "C", n.note ->> 'queue' collate "C", n.note ->> 'topic' collate "C", p.number desc
    ) latest
$$;

-- The value of the latest note on a topic that names no queue or tenant.
create or replace function slotwise._note_on(pool_name text, topic text) returns jsonb
language sql stable as $$
    select coalesce(
        (select n.note from slotwise.pending_notes p, jsonb_array_elements(p.notes) as n (note)
        where p.pool = pool_name and n.note ->> 'topic' = topic order by p.number desc limit 1),
        (select n.note from slotwise.planner_note n
        where (n.pool, n.key) = (pool_name, slotwise._hash(jsonb_build_object('topic', topic, 'queue', '', 'tenant', '')::text)))
    ) -> 'value'
$$;

-- With many tenants a round has a note for nearly each job, and the next has notes on the same tenants. So long lists are
-- set aside whole, and only the last note on each subject is stored.
create or replace function slotwise._keep_notes(pool_name text, new_notes jsonb) returns void
language plpgsql as $$
declare
    pending constant int := (select count(*) from slotwise.pending_notes p where p.pool = pool_name);
    is_long constant boolean := jsonb_array_length(new_notes) > 16;
begin
    if is_long or pending > 0 then
        insert into slotwise.pending_notes values (pool_name, pending, new_notes);
    else
        perform slotwise._keep_note(pool_name, note) from jsonb_array_elements(new_notes) note;
    end if;
    if pending >= 16 or pending > 0 and not is_long then
        perform slotwise._keep_note(pool_name, n.note) from slotwise._pending_notes(pool_name) n;
        delete from slotwise.pending_notes p where p.pool = pool_name;
    end if;
end $$;

create or replace function slotwise._keep_note(pool_name text, new_note jsonb) returns void
language plpgsql as $$
declare
    note_key constant uuid := slotwise._hash((new_note - 'value')::text);
begin
    if new_note -> 'value' = 'null' then
        delete from slotwise.planner_note where (pool, key) = (pool_name, note_key);
    else
        insert into slotwise.planner_note values (pool_name, note_key, new_note)
        on conflict on constraint planner_note_pkey do update set note = new_note, error = null;
    end if;
end $$;

-- Only a scheduler can tell that a note is malformed, so it marks one for `health`. A locked note is being replaced.
create or replace function slotwise._mark_malformed_note(pool_name text, malformed jsonb, cause text) returns void
language sql security definer as $$
    update slotwise.planner_note set error = cause where ctid = any (array(
        select n.ctid from slotwise.planner_note n where n.pool = pool_name and n.note = malformed and n.error is null
        for update skip locked))
$$;
