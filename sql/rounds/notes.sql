-- The notes that a round leaves for later rounds: cursors, turns and held room. A pool of plain jobs writes none.

-- The value of the note on a topic that names no queue or tenant.
create or replace function slotwise._note_on(pool_name text, topic text) returns jsonb
language sql stable as $$
    select n.note -> 'value' from slotwise.planner_note n
    where (n.pool, n.key) = (pool_name, slotwise._hash(jsonb_build_object('topic', topic, 'queue', '', 'tenant', '')::text))
$$;

-- With many tenants a round has a turn for nearly each job, and the next has turns of the same tenants. So long lists
-- are merged in one row, and become notes only when that is no longer the cheaper way.
-- `subject` is what the notes share, and `new_turns` has their values by tenant.
create or replace function slotwise._keep_turns(pool_name text, subject jsonb, new_turns jsonb) returns void
language plpgsql as $$
declare
    subject_key constant uuid := slotwise._hash(subject::text);
    merged jsonb;
begin
    delete from slotwise.pending_turns p where (p.pool, p.key) = (pool_name, subject_key) returning p.turns || new_turns into merged;
    merged := coalesce(merged, new_turns);
    if pg_column_size(new_turns) > greatest(1000, pg_column_size(merged) / 4) and not new_turns @? 'strict $.* ? (@ == null)' then
        insert into slotwise.pending_turns values (pool_name, subject_key, subject, merged);
    else
        perform slotwise._keep_note(pool_name, subject || jsonb_build_object('tenant', t.key, 'value', t.value)) from jsonb_each(merged) t;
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
