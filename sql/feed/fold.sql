-- Old events are removed, and what they counted is added to the totals of workers and queues.

create or replace function slotwise._fold_events(events tid[]) returns void
language plpgsql as $$
begin
    with folded as (
        delete from slotwise.event e where e.ctid = any (events)
        returning e.at, e.topic, e.subject, e.number, e.name, cardinality(e.ids) as count, e.total_wait, e.max_wait,
            case e.topic when 'assigned' then e.ids[2] end as last_assignment
    ), tallied as (
        insert into slotwise.worker_tally as t
        select subject,
            coalesce(sum(count) filter (where name = 'completed'), 0),
            coalesce(sum(count) filter (where name in ('failed', 'timed_out')), 0),
            max(last_assignment)
        from folded where topic in ('assigned', 'ended') group by subject
        on conflict (worker) do update set
            completed = t.completed + excluded.completed,
            failed = t.failed + excluded.failed,
            last_assignment = greatest(t.last_assignment, excluded.last_assignment)
    )
    insert into slotwise.queue_minute as m
    select name, date_trunc('minute', at, 'UTC'),
        coalesce(sum(number) filter (where topic = 'finished'), 0),
        coalesce(sum(count) filter (where topic = 'finished' and number = 0), 0),
        coalesce(sum(number) filter (where topic = 'started'), 0),
        coalesce(sum(total_wait), 0),
        coalesce(max(max_wait), 0)
    from folded where topic in ('started', 'finished') group by 1, 2
    on conflict on constraint queue_minute_pkey do update set
        completed = m.completed + excluded.completed,
        failed = m.failed + excluded.failed,
        started = m.started + excluded.started,
        total_wait = m.total_wait + excluded.total_wait,
        max_wait = greatest(m.max_wait, excluded.max_wait);
end $$;

-- Folds the events that were visible at the last fold, 5 s or more ago. A replica that has not read the feed since
-- then loads everything afresh.
create or replace function slotwise._sweep_feed() returns bigint
language plpgsql as $$
declare
    epoch slotwise._epoch;
begin
    select * into epoch from slotwise._epoch e where e.marked_at < clock_timestamp() - interval '5 seconds';
    if found then
        perform slotwise._fold_events(array(
            select e.ctid from slotwise.event e
            where e.xid >= epoch.folded_below and e.xid < pg_snapshot_xmax(epoch.mark)
                and pg_visible_in_snapshot(e.xid, epoch.mark)));
        update slotwise.epoch e
        set generation = e.generation + 1, folded_below = pg_snapshot_xmin(e.mark), mark = pg_current_snapshot(),
            marked_at = clock_timestamp();
    end if;
    return 0;
end $$;
