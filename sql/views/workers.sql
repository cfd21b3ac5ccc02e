-- Workers. Amounts are shown in whole units.

-- The assignments that take up a life's room: its own, and those of the lives of its name that were taken over.
create or replace view slotwise._room_in_use as
select w.id as worker, a.job_id, a.of_daemon, a.assignment, a.queue, a.slots, a.resources, a.devices, a.shares
from slotwise.worker w,
    lateral (
        select w.id
        union all
        select earlier.id from slotwise.worker earlier
        where earlier.name = w.name and earlier.taken_over_at is not null and not earlier.cleared and w.taken_over_at is null
    ) life,
    lateral (select * from slotwise._holding a where a.worker = life.id offset 0) a;

create or replace view slotwise._worker_load as
select w.id, coalesce(held.running, 0) as running, coalesce(held.slots, 0) as used_slots, amounts.resources,
    amounts.free_resources
from slotwise.worker w,
    lateral (
        select count(*) as running, sum(a.slots) as slots, array_agg(a.resources) filter (where a.resources is not null) as resources
        from slotwise._room_in_use a where a.worker = w.id
    ) held,
    lateral (
        select coalesce(jsonb_object_agg(r.key, trim_scale(r.value::numeric * 0.001)), '{}') as resources,
            coalesce(jsonb_object_agg(r.key, trim_scale(round(0.001 * greatest(
                r.value::numeric - (select coalesce(sum((used ->> r.key)::numeric), 0) from unnest(held.resources) used), 0
            ), 9))), '{}') as free_resources
        from jsonb_each_text(w.resources) r
    ) amounts;

-- It reads nothing, so it needs no definer's rights, and is inlined.
create or replace function slotwise._worker_status(condition text, overloaded boolean, slots int, used_slots bigint) returns text
language sql immutable as $$
    select case
        when condition <> 'ready' then condition
        when used_slots = 0 then 'idle'
        when used_slots >= slots or overloaded then 'busy'
        else 'active'
    end
$$;

create or replace view slotwise.workers as
select
    w.id,
    w.name,
    w.pool,
    slotwise._worker_status(w.condition, w.overloaded, w.slots, load.used_slots) as status,
    w.slots,
    greatest(w.slots - load.used_slots, 0)::int as free_slots,
    load.running::int,
    w.labels,
    load.resources,
    load.free_resources,
    w.kinds,
    w.queues,
    w.devices,
    (select jsonb_object_agg(u.key, trim_scale(u.value::numeric * 0.001)) from jsonb_each_text(w.usage) u) as usage,
    w.address,
    w.metadata,
    w.registered_at,
    w.heard_at as last_heartbeat,
    coalesce(tally.completed, 0) + coalesce((unfolded.counts -> w.id::text -> 0)::bigint, 0) as completed,
    coalesce(tally.failed, 0) + coalesce((unfolded.counts -> w.id::text -> 1)::bigint, 0) as failed,
    w.host,
    w.kill_after,
    w.prefetch,
    coalesce((
        select jsonb_object_agg(d.key, array(select trim_scale(size::numeric * 0.001) from jsonb_array_elements_text(d.value) size))
        from jsonb_each(w.device_memory) d
    ), '{}') as device_memory
from slotwise._worker w
    cross join lateral (select * from slotwise._worker_load l where l.id = w.id offset 0) load
    left join slotwise.worker_tally tally on tally.worker = w.id
    cross join lateral (select (
        select jsonb_object_agg(subject, counts) from (
            select e.subject, jsonb_build_array(
                coalesce(sum(cardinality(e.ids)) filter (where e.name = 'completed'), 0),
                coalesce(sum(cardinality(e.ids)) filter (where e.name in ('failed', 'timed_out')), 0)) as counts
            from slotwise.event e where e.topic = 'ended' group by e.subject
        ) by_worker
    )) as unfolded (counts)
where w.is_latest;

comment on view slotwise.workers is 'The latest life of each worker name, with its status and what it has free.';
