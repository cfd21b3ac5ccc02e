-- Removes what is no longer of use about workers, replicas, sticky keys, daemons, rate limits and throughput.

create or replace function slotwise._remove_old_workers() returns bigint
language plpgsql as $$
declare
    old record;
    removed bigint := 0;
begin
    -- The latest life of a name stays a day, for operators to see; an earlier one an hour, to hear it was replaced.
    for old in
        select w.id, w.name from slotwise.worker w
        where w.cleared and w.ended_at < statement_timestamp() - interval '1 hour'
            and (w.ended_at < statement_timestamp() - interval '1 day'
                or (select n.worker from slotwise.worker_name n where n.name = w.name) is distinct from w.id)
        limit 1000 for update skip locked
    loop
        perform from slotwise.worker_name n where n.name = old.name for update skip locked;
        continue when not found and exists (select from slotwise.worker_name n where n.name = old.name);
        -- A drain is for good, and so is a run of a daemon that is not to restart.
        delete from slotwise.worker_name n where n.name = old.name and n.worker = old.id and not n.drained;
        if found then
            delete from slotwise.daemon_run r
            where r.worker_name = old.name and (select d.restart from slotwise.daemon d where d.name = r.daemon) = 'always';
        end if;
        delete from slotwise.heartbeat h where h.worker = old.id;
        delete from slotwise.worker_tally t where t.worker = old.id;
        delete from slotwise.worker w where w.id = old.id;
        removed := removed + 1;
    end loop;
    return removed;
end $$;

create or replace function slotwise._remove_old_bindings() returns bigint
language plpgsql as $$
declare
    -- Rounds refresh needed_at only hourly.
    cutoff constant timestamptz := statement_timestamp() - interval '25 hours';
    binding record;
    last_needed timestamptz;
    changed bigint := 0;
begin
    for binding in
        select b.ctid, b.* from slotwise.sticky_binding b where b.needed_at < cutoff limit 1000 for update skip locked
    loop
        select needed.until into last_needed
        from slotwise.job j, lateral (
            select coalesce(max(h.finished_at), statement_timestamp()) from slotwise.history h
            where h.job_id = j.id and h.state is not null
        ) as needed (until)
        where j.sticky_key = binding.sticky_key and needed.until >= cutoff
            and coalesce((select q.pool from slotwise.queue q where q.name = j.queue), 'default') = binding.pool
        limit 1;
        if found then
            update slotwise.sticky_binding b set needed_at = last_needed where b.ctid = binding.ctid;
        else
            delete from slotwise.sticky_binding b where b.ctid = binding.ctid;
            perform slotwise._publish('binding', pool => binding.pool, name => binding.sticky_key);
        end if;
        changed := changed + 1;
    end loop;
    return changed;
end $$;

create or replace function slotwise._sweep_records() returns bigint
language plpgsql as $$
begin
    delete from slotwise.scheduler where ctid = any (array(
        select s.ctid from slotwise.scheduler s where s.last_seen < statement_timestamp() - interval '10 minutes'
        for update skip locked));
    delete from slotwise.daemon_run where ctid = any (array(
        select r.ctid from slotwise.daemon_run r
        where r.assignment is null and (select true from slotwise.daemon d where d.name = r.daemon) is null
        for update skip locked));
    delete from slotwise.rate_grant g
    where statement_timestamp() - g.granted_at - interval '1 minute'
        > (select q.rate_period from slotwise.queue q where q.name = g.queue);
    delete from slotwise.queue_minute m where m.minute < statement_timestamp() - interval '24 hours';
    return slotwise._remove_old_workers() + slotwise._remove_old_bindings();
end $$;
