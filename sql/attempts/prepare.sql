-- What a gang or a daemon needs before its attempts are opened.

-- Takes a gang from its queue, whole or not at all. `members` is an array of {"worker", "devices"}.
create or replace function slotwise._prepare_gang(now timestamptz, gang_id bigint, planned_class uuid, members jsonb)
returns setof slotwise.assignment
language plpgsql as $$
declare
    job record;
    item slotwise.queue_item;
begin
    select j.class, j.queue, j.timeout into job from slotwise.job j where (j.id, j.class) = (gang_id, planned_class);
    delete from slotwise.queue_item where ctid = (
        select i.ctid from slotwise.queue_item i
        where (i.class, i.job_id) = (job.class, gang_id) and (i.expires_at is null or i.expires_at > now)
        for update skip locked)
    returning * into item;
    if not found then
        return;
    end if;

    perform slotwise._begin_gang_run(gang_id, item.attempts + 1, item.failures, members);

    return query
    select nextval('slotwise.assignment_id'), gang_id, now, (m.value ->> 'worker')::uuid, item.attempts + 1, item.failures,
        (m.n - 1)::smallint, true, false, job.queue, slotwise._after(now, job.timeout), nullif(m.value -> 'devices', '{}')
    from jsonb_array_elements(members) with ordinality as m (value, n);
end $$;

-- Each run of a daemon is a job of its own, with one attempt, that is never queued.
create or replace function slotwise._prepare_daemon_run(now timestamptz, daemon_name text, worker_id uuid, units jsonb)
returns slotwise.assignment
language plpgsql as $$
declare
    d slotwise._daemon;
    new_job constant bigint := nextval('slotwise.job_id');
    number constant bigint := nextval('slotwise.assignment_id');
begin
    select * into strict d from slotwise._daemon where name = daemon_name;
    insert into slotwise.job (
        id, created_at, run_at, class, priority, max_attempts, queue, kind, payload, requires, slots, resources, parsed, daemon,
        prefers)
    values (
        new_job, now, now, slotwise._hash('daemon ' || d.revision), 0, 1, d.queue, d.kind, d.payload, d.requires, d.slots,
        d.resources, d.parsed, d.name, d.prefers);

    insert into slotwise.daemon_run as r
        (worker_name, daemon, revision, worker, job_id, assignment, stopping, started_at, quick_ends, waits_for_ready)
    select w.name, d.name, d.revision, w.id, new_job, number, false, now, 0, d.wait_for_ready
    from slotwise.worker w where w.id = worker_id
    on conflict on constraint one_run_per_worker do update set
        revision = d.revision, worker = worker_id, job_id = new_job, assignment = number, stopping = false, started_at = now,
        ended_at = null, ending = null, quick_ends = case when r.revision = d.revision then r.quick_ends else 0 end,
        waits_for_ready = d.wait_for_ready,
        restarts = case when r.revision = d.revision then r.restarts + (r.ending is distinct from 'stopped')::int else 0 end,
        failed_after = case when r.revision = d.revision and r.ending = 'failed' then r.ended_at - r.started_at end;

    insert into slotwise.event (topic, subject) values ('worker', worker_id);
    return row(number, new_job, now, worker_id, 1, 0, 0, false, true, d.queue, null, nullif(units, '{}'))::slotwise.assignment;
end $$;
