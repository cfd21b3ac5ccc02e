-- An epoch is one run of the server. Transaction ids and silences mean nothing across a crash, failover or restore.

create or replace view slotwise._epoch as
select * from slotwise.epoch where server_started_at = pg_postmaster_start_time();

-- Begins an epoch unless one is under way.
create or replace function slotwise._ensure_epoch() returns void
language plpgsql as $$
begin
    if exists (select from slotwise._epoch) then
        return;
    end if;
    perform pg_advisory_xact_lock(x'736c6f73'::int, hashtext('feed'));
    if not exists (select from slotwise._epoch) then
        perform slotwise._fold_events(array(select e.ctid from slotwise.event e));
        -- A standby that was behind would give numbers out again that workers still hold, and take the report of one
        -- job for another's. The clock is ahead of them all, even if the standby also missed an earlier jump.
        perform setval('slotwise.assignment_id',
            greatest(nextval('slotwise.assignment_id') + 1000000000, slotwise._micros(clock_timestamp())))
        where exists (select from slotwise.worker);
        delete from slotwise.epoch;
        -- Starting from the clock keeps generations of different epochs apart.
        insert into slotwise.epoch values (
            pg_postmaster_start_time(), clock_timestamp(), slotwise._micros(clock_timestamp()), pg_current_snapshot(),
            clock_timestamp());
    end if;
end $$;

-- Since when Postgres is known to have taken heartbeats. A long recovery puts that well after the server's start.
create or replace function slotwise._hearing_since() returns timestamptz
language plpgsql stable security definer as $$
begin
    if pg_is_in_recovery() then
        -- A standby cannot read an unlogged table, and shows the heartbeats of its primary.
        return '-infinity';
    end if;
    return coalesce((select hearing_since from slotwise._epoch), statement_timestamp());
end $$;
