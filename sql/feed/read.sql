-- A replica's position in the feed is a snapshot and the generation in which it was taken.

-- Exactly the events that the snapshot could not see, however late their transactions committed. Both halves are
-- index probes, so rows that vacuum cannot remove cost nothing.
create or replace function slotwise._events_since(snapshot pg_snapshot) returns setof slotwise.event
language sql stable as $$
    select * from slotwise.event where xid >= pg_snapshot_xmax(snapshot)
    union all
    select * from slotwise.event where xid = any (array(select pg_snapshot_xip(snapshot)))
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
