-- Removes small rows that have served: about backpressure, replicas, throughput, rate limits, failures and stops.

-- A pause lasts seconds, so few rows are read and left.
create or replace function slotwise._sweep_old_backpressure(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    removed bigint;
begin
    delete from slotwise.backpressure where ctid = any (array(
        select b.ctid from slotwise.backpressure b where b.until <= statement_timestamp() limit max_rows for update skip locked));
    get diagnostics removed = row_count;
    return slotwise._page_done(removed, max_rows, removed, '[]');
end $$;

create or replace function slotwise._sweep_old_replicas(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    removed bigint;
begin
    delete from slotwise.scheduler where ctid = any (array(
        select s.ctid from slotwise.scheduler s where s.last_seen < statement_timestamp() - interval '10 minutes'
        limit max_rows for update skip locked));
    get diagnostics removed = row_count;
    return slotwise._page_done(removed, max_rows, removed, '[]');
end $$;

create or replace function slotwise._sweep_old_minutes(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    removed bigint;
begin
    delete from slotwise.queue_minute where ctid = any (array(
        select m.ctid from slotwise.queue_minute m where m.minute < statement_timestamp() - interval '24 hours'
        order by m.minute limit max_rows));
    get diagnostics removed = row_count;
    return slotwise._page_done(removed, max_rows, removed, '[]');
end $$;

-- Queue by queue, so that the grants which still count are not read. The next step begins with the last queue again.
create or replace function slotwise._sweep_old_grants(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    step slotwise.sweep_work;
begin
    with page as (
        select q.name, old.ctid
        from slotwise.queue q left join lateral (
            select g.ctid from slotwise.rate_grant g
            where g.queue = q.name
                and g.granted_at < statement_timestamp() - make_interval(secs => slotwise._seconds(q.rate_period) + 60)
            offset 0
        ) old on true
        where q.name >= slotwise._name_in(after, 0) order by q.name limit max_rows
    ), removed as (
        delete from slotwise.rate_grant where ctid = any (array(select p.ctid from page p)) returning 1
    )
    select * into step from slotwise._page_done((select count(*) from page), max_rows, (select count(*) from removed),
        (select jsonb_build_array(max(name)) from page));
    return step;
end $$;

create or replace function slotwise._sweep_old_failures(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    removed bigint;
begin
    delete from slotwise.failure where ctid = any (array(
        select f.ctid from slotwise.failure f where f.failed_at < statement_timestamp() - interval '1 hour'
        order by f.failed_at limit max_rows));
    get diagnostics removed = row_count;
    return slotwise._page_done(removed, max_rows, removed, '[]');
end $$;

create or replace function slotwise._sweep_served_stops(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    step slotwise.sweep_work;
begin
    with page as (
        select s.ctid, s.worker, s.assignment from slotwise.stop s
        where (s.worker, s.assignment) > (slotwise._uuid_in(after, 0), slotwise._number_in(after, 1))
        order by s.worker, s.assignment limit max_rows
    ), served as (
        delete from slotwise.stop where ctid = any (array(
            select p.ctid from page p
            where (select true from slotwise.assignment a where (a.worker, a.id) = (p.worker, p.assignment)) is null))
        returning 1
    )
    select * into step from slotwise._page_done((select count(*) from page), max_rows, (select count(*) from served),
        (select jsonb_build_array(worker, assignment) from page order by worker desc, assignment desc limit 1));
    return step;
end $$;
