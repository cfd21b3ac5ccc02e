-- A replica's position in the feed is a snapshot and the generation in which it was taken.

-- The transactions from `first` on that had ended in the snapshot: the ranges between those that were open.
create or replace function slotwise._ended_transactions(first xid8, snapshot pg_snapshot) returns table (low xid8, below xid8)
language sql stable as $$
    select lag((bound::text::bigint + 1)::text::xid8, 1, first) over (order by bound), bound
    from (select pg_snapshot_xip(snapshot) union all select pg_snapshot_xmax(snapshot)) as open (bound)
    where bound >= first
$$;

-- Exactly the events that the snapshot could not see, however late their transactions committed. It probes only for
-- transactions that have ended since, so the events of an open one, and rows that vacuum cannot remove, cost nothing.
create or replace function slotwise._events_since(snapshot pg_snapshot) returns setof slotwise.event
language sql stable as $$
    select e.* from slotwise._ended_transactions(pg_snapshot_xmax(snapshot), pg_current_snapshot()) ended,
        lateral (select * from slotwise.event e where e.xid >= ended.low and e.xid < ended.below offset 0) e
    union all
    select * from slotwise.event where xid = any (array(
        select open from (select pg_snapshot_xip(snapshot)) as was (open) where pg_visible_in_snapshot(open, pg_current_snapshot())
        -- The caller's own, unless the ranges have it.
        union all
        select pg_current_xact_id_if_assigned() where pg_current_xact_id_if_assigned() >= pg_snapshot_xmax(pg_current_snapshot())))
$$;

-- A fold removes only events from before the previous fold, so a position outlives one fold.
create or replace function slotwise._feed_reaches(since_generation bigint) returns boolean
language plpgsql stable as $$
begin
    return exists (select from slotwise._epoch where generation - since_generation in (0, 1));
end $$;

create or replace function slotwise._feed_position(out snapshot text, out generation bigint, out now bigint)
language plpgsql security definer as $$
begin
    perform slotwise._ensure_epoch();
    select pg_current_snapshot()::text, e.generation, slotwise._micros(clock_timestamp())
    into snapshot, generation, now
    from slotwise._epoch e;
end $$;

-- The new position, as a row with the topic "position", and then the events up to it. No rows if the old position
-- has been left behind. The reader already knows the events of its own transactions `applied`.
create or replace function slotwise._feed_since(since text, since_generation bigint, applied text[], max_count int)
returns table (topic text, at bigint, subject uuid, number bigint, pool text, name text, ids bigint[])
language plpgsql stable security definer as $$
begin
    return query
    select 'position', slotwise._micros(clock_timestamp()), null::uuid, e.generation, null, pg_current_snapshot()::text,
        null::bigint[]
    from slotwise._epoch e
    where e.generation - since_generation in (0, 1);
    if not found then
        return;
    end if;

    return query
    select e.topic::text, case e.topic when 'round' then slotwise._micros(e.at) else 0 end, e.subject, e.number, e.pool,
        e.name, news.ids
    from slotwise._events_since(since::pg_snapshot) e, lateral (
        select case
            when e.topic <> 'finished' then e.ids
            -- Of the jobs that finished, only those with dependants are news.
            when exists (select from slotwise.dependency d where not d.settled) then
                array(select distinct d.parent from slotwise.dependency d where d.parent = any (e.ids) and not d.settled)
        end
        offset 0
    ) as news (ids)
    where e.xid <> all (applied::xid8[]) and e.topic <> 'started' and (e.topic <> 'finished' or news.ids <> '{}')
    limit max_count;
end $$;
