-- Turns queue items into assignments. The caller holds the lock on their numbers, so those rise in commit order.
-- An item that has gone, or that another transaction has locked, is left out.

-- Places jobs that are no gangs. Returns the first assignment's number if it placed them all.
--
-- `job_ids` ascend. For each, `places` has its place in the plan from 0, `job_classes` a position in `classes`, and
-- `job_workers` one in `workers`. `devices` is an object by job.
create or replace function slotwise._assign_jobs(
    pool_name text, now timestamptz, workers uuid[], classes jsonb, job_ids bigint[], places int[], job_classes int[],
    job_workers int[], devices jsonb
) returns bigint
-- An item can be locked in the instant between the look at it and its deletion. The round then starts over.
language plpgsql set lock_timeout = '50ms' as $$
declare
    first_number constant bigint := nextval('slotwise.assignment_id');
    queues text[];
    deadlines timestamptz[];
    placed bigint;
begin
    if cardinality(job_ids) > 1 then
        perform setval('slotwise.assignment_id', first_number + cardinality(job_ids) - 1);
    end if;
    select array_agg(j.queue), array_agg(slotwise._after(now, j.timeout)) into queues, deadlines
    from jsonb_to_recordset(classes) as c (first_job bigint)
        left join lateral (select j.queue, j.timeout from slotwise.job j where j.id = c.first_job offset 0) j on true;

    -- One range scan for each class, and no lock before the deletion, are much quicker than a probe and a lock for
    -- each job. width_bucket is a binary search, over a copy that it need not unpack for each row.
    with taken as (
        delete from slotwise.queue_item where ctid = any (array(
            select item.ctid
            from jsonb_to_recordset(classes) as c (class uuid, first_job bigint, last_job bigint, gapless boolean), lateral (
                select i.ctid from slotwise.queue_item i
                where i.class = c.class and i.job_id between c.first_job and c.last_job
                    and (c.gapless or i.job_id in (select unnest(job_ids)))
                    and (i.expires_at is null or i.expires_at > now)
                    and (i.xmax = '0'
                        or exists (select from slotwise.queue_item l where l.ctid = i.ctid for update skip locked))
                offset 0
            ) item))
        returning job_id, attempts, failures, width_bucket(job_id, (select job_ids || '{}'::bigint[])) as n
    )
    insert into slotwise.assignment
    select first_number + places[n], job_id, now, workers[job_workers[n]], attempts + 1, failures, 0, false, false,
        queues[job_classes[n]], deadlines[job_classes[n]], case when devices is not null then devices -> job_id::text end
    from taken;
    get diagnostics placed = row_count;

    insert into slotwise.event (topic, subject, pool, ids)
    select 'assigned', planned, pool_name, array[first_number, last.id]
    from unnest(workers) planned, lateral (
        select a.id from slotwise.assignment a where a.worker = planned and a.id >= first_number order by a.id desc limit 1
    ) last;
    return case when placed = cardinality(job_ids) then first_number end;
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
