-- Pools, and the homes of their sticky keys.

create or replace view slotwise.pools as
with worker as materialized (
    select pool, status, slots, free_slots, resources, free_resources from slotwise.workers
)
select p.name, counted.*, amounts.resources, amounts.free_resources,
    case when not isfinite(p.unhealthy_after) then '1000 years' else p.unhealthy_after end as unhealthy_after,
    case when not isfinite(p.evict_after) then '1000 years' else p.evict_after end as evict_after,
    case when not isfinite(p.stop_timeout) then '1000 years' else p.stop_timeout end as stop_timeout,
    case when not isfinite(p.reserve_after) then '1000 years' else p.reserve_after end as reserve_after,
    p.busy_above, p.min_workers, p.max_workers, p.fairness
from slotwise.pool p,
    lateral (
        select count(*) filter (where status <> 'offline') as workers,
            count(*) filter (where status = 'idle') as idle,
            count(*) filter (where status = 'active') as active,
            count(*) filter (where status = 'busy') as busy,
            count(*) filter (where status = 'paused') as paused,
            count(*) filter (where status = 'draining') as draining,
            count(*) filter (where status = 'unhealthy') as unhealthy,
            count(*) filter (where status = 'offline') as offline,
            coalesce(sum(slots) filter (where status <> 'offline'), 0) as slots,
            coalesce(sum(free_slots) filter (where status <> 'offline'), 0) as free_slots
        from worker where pool = p.name
    ) counted,
    lateral (
        select coalesce(jsonb_object_agg(key, total), '{}') as resources,
            coalesce(jsonb_object_agg(key, free), '{}') as free_resources
        from (
            select r.key, trim_scale(sum(r.value::numeric)) as total,
                trim_scale(sum((w.free_resources -> r.key)::numeric)) as free
            from worker w, jsonb_each(w.resources) r where w.pool = p.name and w.status <> 'offline' group by r.key
        ) by_resource
    ) amounts;

comment on view slotwise.pools is 'Each pool: its workers by status, the capacity of those that are not offline, and its settings.';

create or replace view slotwise.sticky_bindings as
select b.pool, b.sticky_key, home.worker from slotwise.sticky_binding b, unnest(b.worker || b.later_workers) as home (worker);

comment on view slotwise.sticky_bindings is 'The worker names that are home to each sticky key, a row for each.';
