-- When time will give sweeps work, so that an idle replica makes one call where it would try each of them.

-- The sweeps that have work now or within `horizon` seconds, and in how many seconds. The horizon also keeps these
-- scans away from the dead index entries of jobs that ended well before their time.
create or replace function slotwise._forecast(horizon float8) returns table (sweep text, seconds float8)
language plpgsql stable security definer as $$
declare
    now constant timestamptz := clock_timestamp();
    until constant timestamptz := now + make_interval(secs => horizon);
begin
    return query
    select next.sweep, date_part('epoch', greatest(next.at, now) - now)
    from (
        select 'due', min(d.ready_at) from slotwise.deferred_item d where d.parents_left = 0 and d.ready_at <= until
        union all
        select 'expiry', least(
            (select min(i.expires_at) from slotwise.queue_item i where i.expires_at <= until),
            (select min(d.expires_at) from slotwise.deferred_item d where d.expires_at <= until))
        union all
        select 'timeouts', min(a.deadline) from slotwise.assignment a where a.deadline <= until
        union all
        select 'schedules', min(t.at) from slotwise._schedule_turn t where t.at <= until
        union all
        -- Not among the changes of open transactions, which may be many.
        (select 'batches', now
        from slotwise._ended_transactions(coalesce((select e.batch_changes_from from slotwise._epoch e), '0'), pg_current_snapshot()) ended,
            lateral (select from slotwise.batch_change c where c.xid >= ended.low and c.xid < ended.below limit 1) change
        limit 1)
    ) as next (sweep, at)
    where next.at is not null;
end $$;
