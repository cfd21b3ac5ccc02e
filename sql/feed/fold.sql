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
        -- After a time without schedulers, a life may be removed before its events are folded.
        having (select true from slotwise.worker w where w.id = subject)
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

-- Begins a generation, unless the last began within 5 s. Returns the position from which to fold the events that
-- were visible then: [generation, snapshot, first transaction]. A replica that has not read the feed since then loads
-- everything afresh.
create or replace function slotwise._begin_fold() returns jsonb
language plpgsql as $$
declare
    epoch slotwise._epoch;
begin
    select * into epoch from slotwise._epoch e where e.marked_at < clock_timestamp() - interval '5 seconds';
    if not found then
        return null;
    end if;
    update slotwise.epoch e set generation = e.generation + 1, mark = pg_current_snapshot(), marked_at = clock_timestamp(),
        batch_changes_from = least(pg_snapshot_xmin(pg_current_snapshot()), (select c.xid from slotwise._first_batch_change c));
    return jsonb_build_array(epoch.generation + 1, epoch.mark::text, epoch.folded_below::text);
end $$;

-- A fold that is given up leaves `folded_below` as it was, so the next one takes its events too.
create or replace function slotwise._sweep_feed(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    fold constant jsonb := coalesce(after, slotwise._begin_fold());
    folded_mark constant pg_snapshot := fold ->> 1;
    -- A step is as large as a pass: events are quick to remove, and a step within one transaction's has to walk past
    -- those that the steps before it removed.
    most_events constant int := max_rows * (select b.pass_rows / b.step_rows from slotwise._sweep_budget b);
    events cursor for
        select e.* from slotwise._ended_transactions((fold ->> 2)::xid8, folded_mark) ended, lateral (
            select e.ctid, e.xid, coalesce(pg_column_size(e.ids), 0) as bytes from slotwise.event e
            where e.xid >= ended.low and e.xid < ended.below order by e.xid offset 0
        ) e;
    page tid[] := '{}';
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    if not exists (select from slotwise._epoch e where e.generation = (fold ->> 0)::bigint) then
        return step;
    end if;
    for event in events loop
        page := page || event.ctid;
        step.bytes := step.bytes + event.bytes;
        if cardinality(page) >= most_events or step.bytes >= max_bytes then
            step.resume_at := jsonb_set(fold, '{2}', to_jsonb(event.xid::text));
            exit;
        end if;
    end loop;
    perform slotwise._fold_events(page);
    if step.resume_at is null then
        update slotwise.epoch set folded_below = pg_snapshot_xmin(folded_mark);
    end if;
    step.rows := cardinality(page);
    return step;
end $$;
