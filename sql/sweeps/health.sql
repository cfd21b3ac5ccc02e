-- Evicts workers that are silent or stuck, and declares lost what offline workers hold.

-- Judges as of a time at which the replica had just reached the database, so a call that was held up by an outage
-- evicts nobody. A replica that was `cut_off` restarts the count of silence, unless another one was in touch.
create or replace function slotwise._evict_workers(replica uuid, as_of_micros bigint, cut_off boolean) returns bigint
language plpgsql security definer set lock_timeout = '1s' as $$
declare
    as_of constant timestamptz := to_timestamp(as_of_micros / 1e6);
    heard_since timestamptz;
    evicted uuid[];
begin
    perform slotwise._ensure_epoch();
    if cut_off and not exists (
        select from slotwise.scheduler s
        where s.id <> replica and s.last_seen > clock_timestamp() - interval '1.5 seconds'
            and s.in_touch_since < clock_timestamp() - interval '3 seconds'
    ) then
        update slotwise.epoch set hearing_since = clock_timestamp();
    end if;
    -- A replica cannot know of an outage before its start. A single pass, with the nil id, has no time to find out.
    heard_since := greatest(slotwise._hearing_since(), (
        select s.started_at from slotwise.scheduler s
        where s.id = replica and s.id <> '00000000-0000-0000-0000-000000000000'));

    evicted := array(
        select w.id from slotwise._suspect_worker w
        where as_of - greatest(w.heard_at, heard_since) >= w.evict_after
            or w.id in (select s.worker from slotwise._open_stop s) and as_of - heard_since >= w.stop_timeout and not exists (
                select from slotwise.assignment a
                where a.worker = w.id and (
                    select true from slotwise.stop s
                    where (s.worker, s.assignment) = (a.worker, a.id) and as_of - s.requested_at >= w.stop_timeout limit 1
                ) is null));
    evicted := array(select w.id from slotwise.worker w where w.id = any (evicted) limit 1000 for update skip locked);
    perform slotwise._end_life(worker, 'evicted') from unnest(evicted) worker;
    return cardinality(evicted);
end $$;

-- An assignment that is locked is being reported, perhaps in an open transaction, and waits for the next pass.
create or replace function slotwise._sweep_lost() returns bigint
language plpgsql as $$
declare
    offline uuid;
    outcome slotwise.outcome;
    held bigint[];
    changed bigint := 0;
begin
    for offline, outcome in
        select w.id, case w.end_reason when 'released' then 'released' else 'lost' end
        from slotwise.worker w where w.ended_at is not null and not w.cleared
    loop
        held := array(select a.id from slotwise.assignment a where a.worker = offline limit 5000 for update skip locked);
        if held <> '{}' then
            changed := changed + (select count(*) from slotwise._close_attempts(offline, held, outcome, null, true, '0'));
        end if;
        update slotwise.worker set cleared = true
        where ctid = (select w.ctid from slotwise.worker w where w.id = offline for update skip locked)
            and not exists (select from slotwise.assignment a where a.worker = offline);
        if found then
            update slotwise.heartbeat set expected = false
            where ctid = (select h.ctid from slotwise.heartbeat h where h.worker = offline for update skip locked);
        end if;
        exit when changed >= 5000;
    end loop;
    return changed;
end $$;
