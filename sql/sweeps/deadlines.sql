-- What time does to jobs: deferred ones fall due, unassigned ones expire, running ones time out.

create or replace function slotwise._sweep_due(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    seen bigint;
    last jsonb;
    due slotwise.deferred_item[];
begin
    with page as (
        select d.ctid, d.ready_at, d.job_id from slotwise.deferred_item d
        where d.parents_left = 0 and d.ready_at <= statement_timestamp()
            and (d.ready_at, d.job_id) > (slotwise._time_in(after, 0), slotwise._number_in(after, 1))
        order by d.ready_at, d.job_id limit max_rows
    ), undeferred as (
        delete from slotwise.deferred_item d where d.ctid = any (array(
            select d.ctid from slotwise.deferred_item d where d.ctid = any (array(select p.ctid from page p))
            for update skip locked))
        returning d
    )
    select (select count(*) from page),
        (select jsonb_build_array(ready_at, job_id) from page order by ready_at desc, job_id desc limit 1),
        array(select d from undeferred)
    into seen, last, due;

    if cardinality(due) > 0 then
        perform slotwise._admit(due);
    end if;
    return slotwise._page_done(seen, max_rows, cardinality(due), last);
end $$;

create or replace function slotwise._sweep_expiry(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    after_time constant timestamptz := slotwise._time_in(after, 0);
    after_job constant bigint := slotwise._number_in(after, 1);
    seen bigint;
    last jsonb;
    expired bigint[];
begin
    with page as (
        (select i.expires_at, i.job_id, i.ctid as queued, null::tid as deferred from slotwise.queue_item i
        where i.expires_at <= statement_timestamp() and (i.expires_at, i.job_id) > (after_time, after_job)
        order by i.expires_at, i.job_id limit max_rows)
        union all
        (select d.expires_at, d.job_id, null, d.ctid from slotwise.deferred_item d
        where d.expires_at <= statement_timestamp() and (d.expires_at, d.job_id) > (after_time, after_job)
        order by d.expires_at, d.job_id limit max_rows)
        order by expires_at, job_id limit max_rows
    )
    select (select count(*) from page),
        (select jsonb_build_array(expires_at, job_id) from page order by expires_at desc, job_id desc limit 1),
        array(select i.job_id from slotwise.queue_item i where i.ctid = any (array(select queued from page))
            for update skip locked)
        || array(select d.job_id from slotwise.deferred_item d where d.ctid = any (array(select deferred from page))
            for update skip locked)
    into seen, last, expired;

    if expired <> '{}' then
        expired := slotwise._expire(expired);
    end if;
    return slotwise._page_done(seen, max_rows, cardinality(expired), last);
end $$;

-- The index has only the deadline, but no more assignments share one than a round opens.
create or replace function slotwise._sweep_timeouts(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql set enable_sort = off as $$
declare
    overdue constant slotwise.assignment[] := array(
        select a from slotwise.assignment a
        where a.deadline <= statement_timestamp()
            and (a.deadline, a.id) > (slotwise._time_in(after, 0), slotwise._number_in(after, 1))
        order by a.deadline, a.id limit max_rows);
    last constant slotwise.assignment := overdue[max_rows];
begin
    return slotwise._page_done(cardinality(overdue), max_rows, slotwise._request_stops(overdue, 'timed_out'),
        jsonb_build_array(last.deadline, last.id));
end $$;
