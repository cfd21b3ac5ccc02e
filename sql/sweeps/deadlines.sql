-- What time does to jobs: deferred ones fall due, unassigned ones expire, running ones time out.

create or replace function slotwise._sweep_due() returns bigint
language plpgsql as $$
declare
    due slotwise.deferred_item[];
begin
    with undeferred as (
        delete from slotwise.deferred_item d where d.ctid = any (array(
            select d.ctid from slotwise.deferred_item d where d.parents_left = 0 and d.ready_at <= statement_timestamp()
            order by d.ready_at limit 10000 for update skip locked))
        returning d
    )
    select array_agg(d) into due from undeferred;
    if due is null then
        return 0;
    end if;
    perform slotwise._admit(due);
    return cardinality(due);
end $$;

create or replace function slotwise._sweep_deadlines() returns bigint
language plpgsql as $$
declare
    expired constant bigint[] :=
        array(select i.job_id from slotwise.queue_item i where i.expires_at <= statement_timestamp()
            limit 5000 for update skip locked)
        || array(select d.job_id from slotwise.deferred_item d where d.expires_at <= statement_timestamp()
            limit 5000 for update skip locked);
    overdue constant slotwise.assignment[] :=
        array(select a from slotwise.assignment a where a.deadline <= statement_timestamp());
    changed bigint := 0;
begin
    if expired <> '{}' then
        changed := cardinality(slotwise._end_waiting(expired, 'expired', 'no worker took it within its schedule_timeout'));
    end if;
    if overdue <> '{}' then
        changed := changed + slotwise._request_stops(overdue, 'timed_out');
    end if;
    return changed;
end $$;
