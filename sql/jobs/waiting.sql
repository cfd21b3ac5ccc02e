-- Moves jobs into and out of the two tables where they wait.

-- Queues the items that are ready, and defers the rest.
create or replace function slotwise._admit(items slotwise.deferred_item[]) returns void
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    classes uuid[];
    first_jobs bigint[];
begin
    with deferred as (
        insert into slotwise.deferred_item select * from unnest(items) where parents_left > 0 or ready_at > now
    ), queued as (
        insert into slotwise.queue_item
        select job_id, ready_at, class, attempts, failures, expires_at
        from unnest(items) where parents_left = 0 and ready_at <= now
        returning class, job_id
    )
    select array_agg(class), array_agg(first_job) into classes, first_jobs
    from (select class, min(job_id) from queued group by class) as c (class, first_job);
    perform slotwise._publish_classes(classes, first_jobs);
    perform slotwise._wake_schedulers();
end $$;

-- Ends those of the jobs that are waiting and that no other transaction has locked, and returns them.
create or replace function slotwise._end_waiting(job_ids bigint[], final slotwise.final_state, why text) returns bigint[]
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    alike record;
    ended bigint[] := '{}';
begin
    for alike in
        with dequeued as (
            delete from slotwise.queue_item where ctid = any (array(
                select item.ctid
                from slotwise.job j,
                    lateral (select i.ctid from slotwise.queue_item i where (i.class, i.job_id) = (j.class, j.id)
                        for update skip locked) item
                where j.id = any (job_ids)))
            returning job_id, class, attempts
        ), undeferred as (
            delete from slotwise.deferred_item where ctid = any (array(
                select d.ctid from slotwise.deferred_item d where d.job_id = any (job_ids) for update skip locked))
            returning job_id, attempts
        ), taken as (
            select * from dequeued union all select job_id, null, attempts from undeferred
        ), recorded as (
            insert into slotwise.history (job_id, finished_at, attempt, state, error)
            select job_id, now, attempts, final, why from taken
        )
        select (select j.queue from slotwise.job j where j.id = job_id) as queue, array_agg(job_id) as job_ids,
            array_agg(class) filter (where class is not null) as classes, array_agg(job_id) filter (where class is not null) as queued
        from taken group by 1
    loop
        if alike.classes is not null then
            perform slotwise._publish_items(alike.classes, alike.queued);
        end if;
        perform slotwise._publish_finished(alike.queue, final, alike.job_ids, now);
        ended := ended || alike.job_ids;
    end loop;
    return ended;
end $$;

create or replace function slotwise._expire(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    return slotwise._end_waiting(job_ids, 'expired', 'no worker took it within its schedule_timeout');
end $$;

-- Removes the items of those of the jobs that wait, and returns them. It waits for whoever has locked one.
create or replace function slotwise._take_items(job_ids bigint[]) returns setof slotwise.deferred_item
language plpgsql as $$
declare
    items slotwise.deferred_item[];
    classes uuid[];
    queued bigint[];
begin
    while job_ids <> '{}' loop
        with undeferred as (
            delete from slotwise.deferred_item d where d.job_id = any (job_ids) returning d
        ), dequeued as (
            delete from slotwise.queue_item where ctid = any (array(
                select item.ctid
                from slotwise.job j,
                    lateral (select i.ctid from slotwise.queue_item i where (i.class, i.job_id) = (j.class, j.id) for update) item
                where j.id = any (job_ids)))
            returning *
        )
        select array(select d from undeferred)
                || array_agg(row(job_id, ready_at, class, attempts, failures, expires_at, 0, null)::slotwise.deferred_item),
            array_agg(class), array_agg(job_id)
        into items, classes, queued from dequeued;
        if classes is not null then
            perform slotwise._publish_items(classes, queued);
        end if;
        return query select * from unnest(items);

        -- Those that went from one table to the other meanwhile.
        job_ids := array(
            select j.id from slotwise.job j
            where j.id = any (job_ids) and coalesce(
                (select true from slotwise.deferred_item d where d.job_id = j.id),
                (select true from slotwise.queue_item i where (i.class, i.job_id) = (j.class, j.id))));
    end loop;
end $$;

-- Returns taken items to their jobs' present classes. Unless `due` is null, they fall due then.
create or replace function slotwise._put_items_back(items slotwise.deferred_item[], due timestamptz) returns void
language plpgsql as $$
declare
    now timestamptz;
begin
    -- The view jobs reads the time of a retry from the attempt before it.
    update slotwise.history set retry_at = due where due is not null and ctid = any (array(
        select latest.ctid from unnest(items) i, lateral (
            select h.ctid from slotwise.history h where h.job_id = i.job_id and h.retry_at is not null and h.member is null
            order by h.finished_at desc limit 1
        ) latest));

    now := clock_timestamp();
    perform slotwise._admit(array(
        select row(
            i.job_id,
            case when due is null then i.ready_at when due > now then due else least(i.ready_at, now) end,
            j.class, i.attempts, i.failures,
            case when due is not null and i.expires_at is not null then slotwise._after(due, j.schedule_timeout) else i.expires_at end,
            i.parents_left, j.queue)::slotwise.deferred_item
        from unnest(items) i,
            lateral (select j.class, j.queue, j.schedule_timeout from slotwise.job j where j.id = i.job_id offset 0) j));
end $$;
