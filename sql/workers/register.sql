-- The life of a worker, from its registration until it goes offline.

create or replace function slotwise.check_worker(
    kinds text[], slots int = 1, labels jsonb = null, resources jsonb = null, devices jsonb = null, queues text[] = null
) returns jsonb
language plpgsql security definer as $$
begin
    perform slotwise._check_names('kinds', kinds), slotwise._check_at_least('slots', slots, 1),
        slotwise._check_labels(labels);
    if queues is not null then
        perform slotwise._check_names('queues', queues);
    end if;
    return jsonb_strip_nulls(jsonb_build_object(
        'kinds', kinds,
        'queues', queues,
        'slots', coalesce(slots, 1),
        'labels', slotwise._label_texts(labels),
        'resources', slotwise._parse_capacity(resources, devices),
        'devices', coalesce(devices, '{}')));
end $$;

comment on function slotwise.check_worker is
    'Checks a worker as register_worker would, stores nothing, and returns it as the planner sees it.';

-- Takes a live worker offline. A sweep then declares its assignments lost.
create or replace function slotwise._end_life(worker uuid, why text) returns void
language plpgsql as $$
begin
    set constraints slotwise.fence deferred;
    update slotwise.worker w set ended_at = clock_timestamp(), end_reason = why
    where w.id = _end_life.worker and w.ended_at is null;
    if found then
        perform slotwise._publish('worker', subject => worker), slotwise._publish('sweep'),
            slotwise._wake_worker(worker, 'stop');
    end if;
end $$;

create or replace function slotwise._check_pool_has_room(settings slotwise.pool) returns void
language plpgsql as $$
begin
    -- No pool can be full before that many have ever registered, so most registrations neither count nor queue.
    if nextval('slotwise.registrations') <= settings.max_workers then
        perform pg_advisory_xact_lock_shared(x'736c6f77'::int, hashtext(settings.name));
        return;
    end if;
    perform pg_advisory_xact_lock(x'736c6f77'::int, hashtext(settings.name));
    if (select count(*) from slotwise.worker w where w.pool = settings.name and w.ended_at is null) >= settings.max_workers then
        raise program_limit_exceeded using message = format(
            'pool %s is full: max_workers is %s; raise it with configure_pool',
            slotwise._quoted(settings.name), settings.max_workers);
    end if;
end $$;

create or replace function slotwise.register_worker(
    name text,
    kinds text[],
    slots int = 1,
    labels jsonb = null,
    resources jsonb = null,
    devices jsonb = null,
    queues text[] = null,
    pool text = 'default',
    address text = null,
    metadata jsonb = null
) returns uuid
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    id constant uuid := gen_random_uuid();
    checked jsonb;
    previous uuid;
begin
    pool := coalesce(pool, 'default');
    labels := coalesce(nullif(labels, 'null'), '{}');
    perform slotwise._check_name('name', name), slotwise._check_name('pool', pool),
        slotwise._check_limit('address', length(address), 1024, 'characters'),
        slotwise._check_size('metadata', octet_length(metadata::text));
    checked := slotwise.check_worker(kinds, slots, labels, nullif(resources, 'null'), nullif(devices, 'null'), queues);

    previous := slotwise._lock_worker_name(name);
    perform slotwise._end_life(previous, 'replaced');
    perform slotwise._check_pool_has_room(slotwise._ensure_pool(pool));

    insert into slotwise.worker values (
        id, name, pool, kinds, queues, coalesce(slots, 1), labels, checked -> 'resources', checked -> 'devices', address,
        metadata, clock_timestamp());
    insert into slotwise.heartbeat values (id, clock_timestamp());
    update slotwise.worker_name n set worker = id where n.name = name;
    perform slotwise._publish('worker', subject => id);
    return id;
end $$;

comment on function slotwise.register_worker is
    'Begins a life of the worker with this name, replacing a live one, and returns its id. Heartbeats must follow.';

-- Serialises what is done to one name, and returns its latest life.
create or replace function slotwise._lock_worker_name(worker_name text) returns uuid
language plpgsql as $$
declare
    latest uuid;
begin
    insert into slotwise.worker_name as n (name) values (_lock_worker_name.worker_name)
    on conflict (name) do update set drained = n.drained
    returning n.worker into latest;
    return latest;
end $$;

create or replace function slotwise.deregister_worker(worker uuid, release boolean = false) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    if not exists (select from slotwise.worker w where w.id = worker) then
        raise no_data_found using message = format('worker %s is not registered', worker);
    end if;
    perform slotwise._end_life(worker, case when release then 'released' else 'deregistered' end);
end $$;

comment on function slotwise.deregister_worker is
    'Takes a worker offline. Assignments that it leaves open are lost, or with "release" handed back without charge.';

create or replace function slotwise.set_labels(worker uuid, labels jsonb) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    perform slotwise._check_labels(labels);
    set constraints slotwise.fence deferred;
    update slotwise.worker w set labels = coalesce(labels, '{}') where w.id = worker and w.ended_at is null;
    if not found then
        raise no_data_found using message = format('worker %s is not registered; register it again', worker);
    end if;
    perform slotwise._publish('worker', subject => worker);
end $$;

comment on function slotwise.set_labels is 'Replaces all the labels of a live worker. Its running jobs go on.';
