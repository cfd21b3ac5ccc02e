-- Evicts workers that are silent or stuck.

-- Whether the worker has left a stop unreported for that long, and has no job left to finish. A daemon never
-- finishes, so it is not waited for.
create or replace function slotwise._is_stuck(life uuid, as_of timestamptz, stop_timeout interval) returns boolean
language plpgsql stable as $$
declare
    ignored constant bigint[] := array(
        select s.assignment from slotwise._open_stop s where s.worker = life and as_of - s.requested_at >= stop_timeout);
begin
    return ignored <> '{}' and not exists (
        select from slotwise.assignment a where a.worker = life and not a.of_daemon and a.id not in (select unnest(ignored)));
end $$;

-- Judges as of a time at which the replica had just reached the database, so a call that was held up by an outage
-- evicts nobody. A replica that was `cut_off` restarts the count of silence, unless another one was in touch.
-- It evicts a step's worth at most.
create or replace function slotwise._evict_workers(replica uuid, as_of_micros bigint, cut_off boolean) returns bigint
language plpgsql security definer set lock_timeout = '1s' as $$
declare
    as_of constant timestamptz := to_timestamp(as_of_micros / 1e6);
    heard_since timestamptz;
    started constant timestamptz := clock_timestamp();
    life uuid;
    evicted bigint := 0;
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

    for life in
        select unlocked.id
        from (
            select w.id from slotwise._suspect_worker w
            where as_of - greatest(w.heard_at, heard_since) >= w.evict_after
                or as_of - heard_since >= w.stop_timeout and slotwise._is_stuck(w.id, as_of, w.stop_timeout)
            offset 0
        ) overdue, lateral (select w.id from slotwise.worker w where w.id = overdue.id for update skip locked) unlocked
        limit (select b.step_rows from slotwise._sweep_budget b)
    loop
        perform slotwise._end_life(life, 'evicted');
        evicted := evicted + 1;
        exit when slotwise._budget_is_spent(evicted, 0, started);
    end loop;
    return evicted;
end $$;
