-- What a replica loads into its cache, as JSON in the planner's form. Each call reads the present, and events say
-- when to read again, so loading something twice does no harm.

create or replace function slotwise._load_settings() returns jsonb
language sql stable security definer as $$
    select jsonb_strip_nulls(jsonb_object_agg(p.name, jsonb_build_object(
        'reserve_after', slotwise._micros(p.reserve_after), 'fairness', p.fairness,
        'queues', (
            select jsonb_object_agg(q.name, jsonb_build_object(
                'strategy', q.strategy, 'weight', q.weight, 'concurrency_limit', q.concurrency_limit,
                'paused', q.paused or q.name in (select name from slotwise._queue_in_two_pools),
                'rate_limit', q.rate_limit, 'rate_period', slotwise._micros(q.rate_period),
                'preemptible', q.preemptible, 'min_runtime', slotwise._micros(q.min_runtime)) || q.quotas)
            from slotwise.queue q where q.pool = p.name),
        'daemons', (
            select jsonb_agg(d.spec order by d.name collate "C")
            from slotwise._daemon_spec d where d.pool = p.name))))
    from slotwise.pool p
$$;

create or replace function slotwise._worker_spec(w slotwise._worker, last_assignment bigint) returns jsonb
language plpgsql stable as $$
begin
    return jsonb_strip_nulls(jsonb_build_object(
        'id', w.id, 'name', w.name, 'kinds', w.kinds, 'queues', w.queues, 'slots', w.slots, 'prefetch', w.prefetch,
        'labels', slotwise._label_texts(w.labels),
        'resources', w.resources, 'devices', w.devices, 'condition', w.condition, 'overloaded', w.overloaded,
        'taken_over', w.taken_over_at is not null, 'device_memory', w.device_memory,
        'last_assignment',
            greatest(last_assignment, (select t.last_assignment from slotwise.worker_tally t where t.worker = w.id)),
        'daemons', (
            select jsonb_agg(jsonb_build_object(
                'daemon', r.daemon, 'revision', r.revision, 'assignment', r.assignment, 'stopping', r.stopping,
                'started_at', slotwise._micros(r.started_at), 'ended_at', slotwise._micros(r.ended_at), 'end', r.ending,
                'quick_ends', r.quick_ends, 'stop_at', slotwise._micros(r.stop_at),
                'ready', coalesce((select said.ready from slotwise.readiness said where said.job_id = r.job_id), not r.waits_for_ready)))
            from slotwise.daemon_run r where r.worker_name = w.name)));
end $$;

-- These workers, or if null all that are live or still hold something.
create or replace function slotwise._load_workers(ids uuid[]) returns table (pool text, spec jsonb)
language plpgsql stable security definer as $$
declare
    last_assignments jsonb;
begin
    if ids is null then
        ids := array(select w.id from slotwise.worker w where not w.cleared);
        -- A replica that follows the feed learns of later assignments from it.
        select jsonb_object_agg(subject, last) into last_assignments
        from (select e.subject, max(e.ids[2]) as last from slotwise.event e where e.topic = 'assigned' group by 1) unfolded;
    end if;
    return query
    select w.pool, slotwise._worker_spec(w, (last_assignments ->> w.id::text)::bigint)
    from slotwise._worker w where w.id = any (ids);
end $$;

-- The workers whose state can change with time alone, and so without an event.
create or replace function slotwise._impaired_workers() returns table (id uuid, condition text, overloaded boolean)
language plpgsql stable security definer as $$
begin
    return query
    select w.id, w.condition, w.overloaded from slotwise._suspect_worker w
    where w.condition in ('unhealthy', 'paused') or w.overloaded;
end $$;

-- The open assignments of each worker, from a number on.
create or replace function slotwise._load_running(workers uuid[], from_assignments bigint[])
returns table (
    pool text, assignment bigint, worker uuid, job bigint, queue text, tenant text, priority int, started_at bigint,
    concurrency_key text, slots int, resources jsonb, devices jsonb, unit_memory jsonb, daemon text,
    preemptible boolean, stopping boolean, kind text, requires jsonb
)
language plpgsql stable security definer as $$
begin
    return query
    select w.pool, a.id, a.worker, a.job_id, a.queue, j.tenant, j.priority, slotwise._micros(a.assigned_at),
        j.concurrency_key, coalesce(j.slots, 1), j.parsed -> 'resources', a.devices,
        case when a.devices is not null then
            (select s.unit_memory from slotwise.device_share s where (s.job_id, s.assignment) = (a.job_id, a.id))
        end,
        j.daemon, (j.parsed -> 'preemptible')::boolean,
        (select true from slotwise.stop s where (s.worker, s.assignment) = (a.worker, a.id) limit 1) is not null,
        j.kind, j.parsed -> 'requires'
    from unnest(workers, from_assignments) as wanted (worker, first),
        lateral (select w.pool from slotwise.worker w where w.id = wanted.worker offset 0) w,
        lateral (select * from slotwise.assignment a where a.worker = wanted.worker and a.id >= wanted.first offset 0) a,
        lateral (
            select j.tenant, j.priority, j.concurrency_key, j.slots, j.parsed, j.daemon, j.kind from slotwise.job j
            where j.id = a.job_id offset 0
        ) j;
end $$;

create or replace function slotwise._load_memory(pool_name text) returns jsonb
language plpgsql stable security definer as $$
begin
    return jsonb_build_object(
        'notes', (
            select coalesce(jsonb_agg(coalesce(pending.note, stored.note)), '[]')
            from (
                select case when n.note ->> 'topic' ^@ 'held_room:' then slotwise._with_present_class(n.note) else n.note end
                from slotwise.planner_note n where n.pool = pool_name
            ) stored (note)
                full join (
                    select p.subject || jsonb_build_object('tenant', t.key, 'value', t.value)
                    from slotwise.pending_turns p, jsonb_each(p.turns) t where p.pool = pool_name
                ) as pending (note) on pending.note - 'value' = stored.note - 'value'),
        'grants', (
            select coalesce(jsonb_agg(
                jsonb_build_object('queue', q.name, 'at', slotwise._micros(g.granted_at), 'count', g.jobs)
                order by g.granted_at), '[]')
            from slotwise.queue q, lateral (
                select * from slotwise.rate_grant g
                where g.queue = q.name
                    and g.granted_at > statement_timestamp() - make_interval(secs => slotwise._seconds(q.rate_period) + 10)
                offset 0
            ) g
            where q.pool = pool_name and q.rate_limit is not null));
end $$;

-- For the metrics: what the attempts were of, in the events that begin with these assignments.
create or replace function slotwise._load_failures(first_assignments bigint[])
returns table (queue text, kind text, outcome text, attempts int)
language plpgsql stable security definer as $$
begin
    return query
    select f.queue, f.kind, f.outcome::text, f.attempts from slotwise.failure f where f.first_assignment = any (first_assignments);
end $$;
