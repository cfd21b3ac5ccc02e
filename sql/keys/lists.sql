-- The unique keys of a list. They are all taken in one order, by key and then by kind, so that two lists cannot deadlock.

-- The jobs that have a key, by their place from 1. The checks that come later refuse one with a key that is left out here.
create or replace function slotwise._keys_in(jobs jsonb) returns table (key text, kind text, place int, on_conflict text)
language sql immutable as $$
    select *
    from (
        select job ->> 'unique_key', job ->> 'kind', place, nullif(job ->> 'on_conflict', 'keep')
        from slotwise._jobs_by_place(jobs) offset 0
    ) as keyed (key, kind, place, on_conflict)
    where slotwise._is_name(key) and slotwise._is_name(kind)
$$;

create or replace function slotwise._has_edits(jobs jsonb) returns boolean
language sql immutable as $$
    select jobs @? '$[*].on_conflict ? (@ == "update" || @ == "replace")'
$$;

-- Takes all the keys if each is new, or else none. Going on past one that is not, to come back to it, would break the order.
create or replace function slotwise._claim_new_keys(jobs jsonb, claimants bigint[]) returns boolean
language plpgsql as $$
begin
    -- The block below uses up a transaction id, which a short list is not worth.
    if cardinality(claimants) < 100 then
        return false;
    end if;
    begin
        insert into slotwise.unique_key
        select kind, key, claimants[place] from slotwise._keys_in(jobs) order by key collate "C", kind collate "C";
    exception when unique_violation then
        return false;
    end;
    if slotwise._has_edits(jobs) then
        insert into slotwise.key_use (job_id, on_conflict)
        select claimants[place], on_conflict from slotwise._keys_in(jobs) where on_conflict is not null;
    end if;
    return true;
end $$;

-- For a list that edits nothing. Returns `ids`, with the holder in place of each job that joins one.
create or replace function slotwise._claim_keys(jobs jsonb, ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    keyed record;
    kind text;
    key text;
    holder bigint;
begin
    for keyed in select * from slotwise._keys_in(jobs) k order by k.key collate "C", k.kind collate "C", k.place loop
        if key is distinct from keyed.key or kind <> keyed.kind then
            kind := keyed.kind;
            key := keyed.key;
            holder := slotwise._claim_key(kind, key, ids[keyed.place]);
        end if;
        ids[keyed.place] := holder;
    end loop;
    return ids;
end $$;

-- The same for a checked list with edits. It stores the jobs that get a key, since a later one may edit them.
-- Only a key's last edit is applied, and the last that moves it, since each edit of a row slows the next in its transaction.
create or replace function slotwise._store_or_edit(jobs jsonb, ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    keyed record;
    given jsonb;
    options jsonb; -- of `job`, but for its key
    job slotwise.job;
    id bigint;
    holder bigint;
begin
    for keyed in
        select k.*, min(k.place) over same_key as first, min(edit) over same_key as first_edit, max(edit) over same_key as last_edit,
            max(edit) filter (where k.on_conflict = 'replace') over same_key as last_move
        from slotwise._keys_in(jobs) k, lateral (select case when k.on_conflict is not null then k.place end) as place (edit)
        window same_key as (partition by k.key collate "C", k.kind collate "C")
        order by k.key collate "C", k.kind collate "C", k.place
    loop
        id := ids[keyed.place];
        if keyed.first_edit is null and keyed.place = keyed.first then
            holder := slotwise._claim_key(keyed.kind, keyed.key, id);
        elsif keyed.place in (keyed.first, keyed.first_edit) then
            -- Locked as for an edit from the start: two lists that each strengthened a shared lock would deadlock.
            holder := slotwise._claim_key_to_edit(keyed.kind, keyed.key, id, coalesce(keyed.on_conflict, 'keep'),
                locked => case when keyed.place <> keyed.first then holder end);
        end if;
        ids[keyed.place] := holder;
        continue when (holder = id or keyed.place in (keyed.last_edit, keyed.last_move)) is not true;

        given := jobs -> (keyed.place - 1);
        if options is distinct from given - '{payload, metadata, unique_key}'::text[] then
            options := given - '{payload, metadata, unique_key}'::text[];
            job := slotwise._job_from_json(given - '{payload, metadata}'::text[]);
        end if;
        job.unique_key := keyed.key;
        job.payload := given -> 'payload';
        job.metadata := nullif(given -> 'metadata', 'null');
        if holder = id then
            perform slotwise._store_jobs(job, array[id], array[job.payload], array[job.metadata],
                array[given ->> 'batch'], array[given ->> 'after_batch'], given ->> 'run_if');
            continue;
        end if;
        if keyed.place = keyed.last_edit then
            perform slotwise._edit_input(holder, job.payload, job.metadata);
        end if;
        if keyed.place = keyed.last_move then
            perform slotwise._edit_run_at(holder, job.run_at);
        end if;
    end loop;
    return ids;
end $$;
