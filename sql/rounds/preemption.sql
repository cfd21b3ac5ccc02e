-- Stops jobs to make room for others. The planner chooses the victims, and holds the room by a note.

-- Locks the queue items of `jobs`, an array of {"job", "class"}. False if one has gone, has changed its class or is locked.
create or replace function slotwise._lock_preemptors(now timestamptz, jobs jsonb) returns boolean
language plpgsql as $$
begin
    perform slotwise._carry_out_cancellations(array(select jsonb_path_query(jobs, '$[*].job')::bigint));
    -- Replicas read these classes again: this one to pass over a locked job, and others in case they passed over one for this lock.
    perform slotwise._publish_items(array_agg(p.class), array_agg(p.job)) from jsonb_to_recordset(jobs) as p (job bigint, class uuid);
    return not exists (
        select from jsonb_to_recordset(jobs) as p (job bigint, class uuid)
        where (
            select true from slotwise.queue_item i
            where (i.class, i.job_id) = (p.class, p.job) and (i.expires_at is null or i.expires_at > now)
            for update skip locked) is null);
end $$;

-- Orders all of a plan's preemptions or none, since one job can count on room that another's victim leaves.
-- `preemptions` has their `jobs`, the `notes` that hold room, and `stops` as {"worker", "assignment", "preempted_by"}.
create or replace function slotwise._order_preemptions(pool_name text, now timestamptz, preemptions jsonb) returns void
language plpgsql as $$
declare
    victims slotwise.assignment[];
begin
    if not slotwise._lock_preemptors(now, preemptions -> 'jobs') then
        return;
    end if;
    with victim as (
        select held.a, s.preempted_by
        from jsonb_to_recordset(preemptions -> 'stops') as s (worker uuid, assignment bigint, preempted_by bigint),
            lateral (select a from slotwise.assignment a where (a.worker, a.id) = (s.worker, s.assignment) offset 0) held
    ), recorded as (
        insert into slotwise.preemption select (a).job_id, (a).attempt, preempted_by from victim on conflict do nothing
    )
    select array_agg(a) into victims from victim;
    perform slotwise._request_stops(victims, 'preempted');
    perform slotwise._keep_note(pool_name, note) from jsonb_array_elements(preemptions -> 'notes') note;
end $$;

create or replace function slotwise._has_held_room(job bigint) returns boolean
language plpgsql stable as $$
begin
    return (select true from slotwise.pool p where slotwise._note_on(p.name, 'held_room:' || job) is not null limit 1) is not null;
end $$;

-- The job whose held room a note is about. Null for any other note.
create or replace function slotwise._holder_in(note jsonb) returns bigint
language sql immutable as $$
    select case when note ->> 'topic' ^@ 'held_room:' then substring(note ->> 'topic' from '^held_room:(\d{1,18})$')::bigint end
$$;

-- The note with the class that its job is in now. An update does not rewrite the note, since rounds would wait for its lock.
create or replace function slotwise._with_present_class(note jsonb) returns jsonb
language plpgsql stable as $$
begin
    return coalesce((
        select jsonb_set(note, '{value, class}', to_jsonb(j.class)) from slotwise.job j
        where j.id = slotwise._holder_in(note) and note #> '{value, class}' is not null), note);
end $$;

-- Keeps a plan's notes on held room, once its jobs have started. One that was left out, being locked, keeps its room.
create or replace function slotwise._keep_held_room(pool_name text, notes jsonb, planned bigint[]) returns void
language plpgsql as $$
begin
    perform slotwise._keep_note(pool_name, note) from jsonb_array_elements(notes) note, slotwise._holder_in(note) holder
    where holder is not null and (holder <> all (planned) or (
        select true from slotwise.job j, slotwise.queue_item i where j.id = holder and (i.class, i.job_id) = (j.class, j.id)) is null);
end $$;

-- The jobs that have yet to leave the room which is held for this one. Null if none is held.
create or replace function slotwise._awaited_victims(pool_name text, job bigint) returns bigint[]
language plpgsql stable as $$
declare
    victims constant jsonb := slotwise._note_on(pool_name, 'held_room:' || job) -> 'victims';
begin
    return case when victims is not null then array(
        select victim::bigint from jsonb_array_elements(victims) victim
        where (
            select true from slotwise.assignment a, slotwise.stop s
            where a.job_id = victim::bigint and (s.worker, s.assignment) = (a.worker, a.id) limit 1)
        order by 1) end;
end $$;
