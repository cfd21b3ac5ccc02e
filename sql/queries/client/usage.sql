select to_json(found)
from slotwise.usage as found
where hour >= date_trunc('hour', $1::timestamptz, 'UTC')
order by hour, pool, queue, tenant, resource
