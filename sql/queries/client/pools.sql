select to_json(found)
from (
    select name, workers, idle, active, busy, paused, draining, unhealthy, offline, slots, free_slots, resources,
           free_resources, busy_above, min_workers, max_workers, fairness,
           extract(epoch from unhealthy_after) as unhealthy_after,
           extract(epoch from evict_after) as evict_after,
           extract(epoch from stop_timeout) as stop_timeout,
           extract(epoch from reserve_after) as reserve_after
    from slotwise.pools
) as found
order by name
