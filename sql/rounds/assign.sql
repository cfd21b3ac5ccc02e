-- Turns queue items into assignments. The caller holds the pool's lock, so each worker's numbers rise in commit order.
-- An item that has gone, or that another transaction has locked, is left out.

-- Places jobs that are no gangs. Returns the first assignment's number if all were placed under consecutive numbers.
-- A job's class is a position in `first_jobs`, which has one job of each, and its worker a position in `workers`.
create or replace function slotwise._assign_jobs(
    pool_name text, now timestamptz, workers uuid[], first_jobs bigint[], job_ids bigint[], job_classes int[],
    job_workers int[], job_devices jsonb[]
) returns bigint
language plpgsql as $$
declare
    classes uuid[];
    queues text[];
    deadlines timestamptz[];
    first_number bigint;
begin
    select array_agg(j.class), array_agg(j.queue), array_agg(slotwise._after(now, j.timeout)) into classes, queues, deadlines
    from unnest(first_jobs) first_job left join lateral (select * from slotwise.job j where j.id = first_job offset 0) j on true;

    with locked as materialized (
        select item.*, planned.class, planned.worker, planned.devices
        from (
            select unnest(job_ids), unnest(job_classes), unnest(job_workers), unnest(job_devices)
        ) as planned (job_id, class, worker, devices), lateral (
            select i.ctid, i.job_id, i.attempts, i.failures from slotwise.queue_item i
            where i.class = classes[planned.class] and i.job_id = planned.job_id
                and (i.expires_at is null or i.expires_at > now)
            for update skip locked
        ) item
    ), taken as (
        delete from slotwise.queue_item where ctid = any (array(select ctid from locked))
    ), assigned as (
        insert into slotwise.assignment
        select nextval('slotwise.assignment_id'), l.job_id, now, workers[l.worker], l.attempts + 1, l.failures, 0, false,
            false, queues[l.class], deadlines[l.class], l.devices
        from locked l
        returning worker, id
    ), by_worker as (
        select worker, min(id) as first, max(id) as last, count(*) from assigned group by worker
    ), published as (
        insert into slotwise.event (topic, subject, pool, ids)
        select 'assigned', worker, pool_name, array[first, last] from by_worker
    )
    select case when sum(count) = cardinality(job_ids) and max(last) - min(first) + 1 = sum(count) then min(first) end
    into first_number from by_worker;
    return first_number;
end $$;

-- Places one gang, whole or not at all. `members` is an array of {"worker", "devices"}.
create or replace function slotwise._assign_gang(pool_name text, now timestamptz, gang_id bigint, members jsonb) returns void
language plpgsql as $$
declare
    job record;
    item slotwise.queue_item;
begin
    select j.class, j.queue, j.timeout into job from slotwise.job j where j.id = gang_id;
    delete from slotwise.queue_item where ctid = (
        select i.ctid from slotwise.queue_item i
        where (i.class, i.job_id) = (job.class, gang_id) and (i.expires_at is null or i.expires_at > now)
        for update skip locked)
    returning * into item;
    if not found then
        return;
    end if;

    insert into slotwise.gang_run
    select gang_id, item.attempts + 1, item.failures, jsonb_agg(
        (select jsonb_build_object('worker', w.name, 'address', w.address)
        from slotwise.worker w where w.id = (m.value ->> 'worker')::uuid)
        order by m.n)
    from jsonb_array_elements(members) with ordinality as m (value, n);

    with assigned as (
        insert into slotwise.assignment
        select nextval('slotwise.assignment_id'), gang_id, now, (m.value ->> 'worker')::uuid, item.attempts + 1,
            item.failures, m.n - 1, true, false, job.queue, slotwise._after(now, job.timeout), nullif(m.value -> 'devices', '{}')
        from jsonb_array_elements(members) with ordinality as m (value, n)
        returning worker, id
    )
    insert into slotwise.event (topic, subject, pool, ids)
    select 'assigned', worker, pool_name, array[min(id), max(id)] from assigned group by worker;
end $$;

-- Each run of a daemon is a job of its own, with one attempt, that is never queued.
create or replace function slotwise._start_daemon(
    pool_name text, now timestamptz, daemon_name text, worker_id uuid, units jsonb
) returns void
language plpgsql as $$
declare
    d slotwise.daemon;
    new_job constant bigint := nextval('slotwise.job_id');
    number constant bigint := nextval('slotwise.assignment_id');
begin
    select * into strict d from slotwise.daemon where name = daemon_name;
    insert into slotwise.job
        (id, created_at, run_at, class, priority, max_attempts, queue, kind, payload, requires, slots, resources, parsed, daemon)
    values (
        new_job, now, now, slotwise._hash('daemon ' || d.revision), 0, 1, d.queue, d.kind, d.payload, d.requires, d.slots,
        d.resources, d.parsed, d.name);
    insert into slotwise.assignment
    values (number, new_job, now, worker_id, 1, 0, 0, false, true, d.queue, null, nullif(units, '{}'));

    insert into slotwise.daemon_run as r
        (worker_name, daemon, revision, worker, job_id, assignment, stopping, started_at, quick_ends)
    select w.name, d.name, d.revision, w.id, new_job, number, false, now, 0 from slotwise.worker w where w.id = worker_id
    on conflict on constraint one_run_per_worker do update set
        revision = d.revision, worker = worker_id, job_id = new_job, assignment = number, stopping = false, started_at = now,
        ended_at = null, ending = null, quick_ends = case when r.revision = d.revision then r.quick_ends else 0 end;

    insert into slotwise.event (topic, subject, pool, ids)
    values ('assigned', worker_id, pool_name, array[number, number]), ('worker', worker_id, null, null);
end $$;

create or replace function slotwise._stop_daemons(assignments bigint[]) returns void
language plpgsql as $$
declare
    job_ids bigint[];
begin
    with stopping as (
        update slotwise.daemon_run r set stopping = true where r.assignment = any (assignments)
        returning r.job_id, r.worker_name
    ), published as (
        insert into slotwise.event (topic, subject)
        select 'worker', (select n.worker from slotwise.worker_name n where n.name = worker_name) from stopping
    )
    select array_agg(job_id) into job_ids from stopping;
    perform slotwise._stop_jobs(job_ids);
end $$;
