-- How a worker joins its pool, describes itself and leaves.

create or replace function slotwise.check_worker(
    kinds text[], slots int = 1, labels jsonb = null, resources jsonb = null, devices jsonb = null, queues text[] = null,
    device_memory jsonb = null
) returns jsonb
language plpgsql security definer as $$
declare
    capacity jsonb;
begin
    perform slotwise._check_names('kinds', kinds), slotwise._check_at_least('slots', slots, 1),
        slotwise._check_labels(labels);
    if queues is not null then
        perform slotwise._check_names('queues', queues);
    end if;
    capacity := slotwise._parse_capacity(resources, devices);
    return jsonb_strip_nulls(jsonb_build_object(
        'kinds', kinds,
        'queues', queues,
        'slots', coalesce(slots, 1),
        'labels', slotwise._label_texts(labels),
        'resources', capacity,
        'devices', coalesce(devices, '{}'),
        'device_memory', slotwise._parse_device_memory(device_memory, devices, capacity)));
end $$;

comment on function slotwise.check_worker is
    'Checks a worker as register_worker would, stores nothing, and returns it as the planner sees it.';

create or replace function slotwise._check_pool_has_room(settings slotwise.pool) returns void
language plpgsql as $$
begin
    perform slotwise._check_pool_is_as_seen(settings.name, false);
    -- No pool can be full before that many have ever registered, so most registrations neither count nor queue. They
    -- leave the last place free, for a caller whose snapshot lacks them.
    if nextval('slotwise.registrations') < settings.max_workers then
        perform pg_advisory_xact_lock_shared(x'736c6f77'::int, hashtext(settings.name));
        return;
    end if;
    perform pg_advisory_xact_lock(x'736c6f77'::int, hashtext(settings.name));
    insert into slotwise.pool_count values (settings.name, clock_timestamp())
    on conflict (pool) do update set counted_at = excluded.counted_at;
    if settings.max_workers <= (
        select count(*) from slotwise.worker w where w.pool = settings.name and w.ended_at is null and w.taken_over_at is null
    ) then
        perform slotwise._check_pool_is_as_seen(settings.name, true);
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
    metadata jsonb = null,
    take_over boolean = false,
    previous uuid = null,
    host text = null,
    kill_after interval = null,
    device_memory jsonb = null
) returns uuid
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    id constant uuid := gen_random_uuid();
    checked jsonb;
    begun uuid;
begin
    pool := coalesce(pool, 'default');
    labels := coalesce(nullif(labels, 'null'), '{}');
    perform slotwise._check_name('name', name), slotwise._check_name('pool', pool),
        slotwise._check_limit('address', length(address), 1024, 'characters'),
        slotwise._check_limit('host', length(host), 1024, 'characters'),
        slotwise._check_interval('kill_after', kill_after, true),
        slotwise._check_size('metadata', octet_length(metadata::text));
    checked := slotwise.check_worker(
        kinds, slots, labels, nullif(resources, 'null'), nullif(devices, 'null'), queues, nullif(device_memory, 'null'));

    perform slotwise._check_restore_has_ended(), slotwise._lock_worker_name(name);
    if previous is not null then
        -- The reply to an earlier call may have been lost.
        select w.id into begun from slotwise.worker w
        where w.name = name and w.ended_at is null and w.previous = previous;
        if found then
            return begun;
        end if;
        perform slotwise._check_may_return(previous, name);
    end if;
    if take_over then
        perform slotwise._take_over(name, pool);
    else
        perform slotwise._end_lives(name, 'replaced');
    end if;
    perform slotwise._check_pool_has_room(slotwise._ensure_pool(pool));

    insert into slotwise.worker
        (id, name, pool, kinds, queues, slots, labels, resources, devices, address, metadata, registered_at, previous, host,
        kill_after, device_memory)
    values (
        id, name, pool, kinds, queues, coalesce(slots, 1), labels, checked -> 'resources', checked -> 'devices', address,
        metadata, clock_timestamp(), previous, nullif(host, ''), kill_after, checked -> 'device_memory');
    insert into slotwise.heartbeat values (id, clock_timestamp());
    update slotwise.worker_name n set worker = id where n.name = name;
    perform slotwise._publish('worker', subject => id);
    return id;
end $$;

comment on function slotwise.register_worker is
    'Begins a life of the worker with this name, and returns its id. Heartbeats must follow. A live one is replaced at '
    'once or, with "take_over", when its jobs have ended. A worker that was evicted gives that life as "previous", and '
    'is refused if another has its name. "kill_after" declares how long it lets a job take to stop, and '
    '"device_memory" the size of each unit of its devices.';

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
    update slotwise.worker w set labels = coalesce(labels, '{}') where w.id = worker and w.ended_at is null;
    if not found then
        perform slotwise._refuse_ended_life(worker);
    end if;
    perform slotwise._publish('worker', subject => worker);
end $$;

comment on function slotwise.set_labels is 'Replaces all the labels of a live worker. Its running jobs go on.';
