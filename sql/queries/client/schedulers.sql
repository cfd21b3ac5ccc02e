select to_json(found)
from (
    select name, alive, version, started_at, last_seen
    from slotwise.schedulers
) as found
order by name
