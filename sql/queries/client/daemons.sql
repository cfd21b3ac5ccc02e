select to_json(found)
from (
    select name, kind, payload, queue, requires, slots, resources, restart, wanted, running, failing, outdated,
           last_error, updated_at
    from slotwise.daemons
) as found
order by name
