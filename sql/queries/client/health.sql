select to_json(found)
from (
    select problem, detail
    from slotwise.health
) as found
order by problem, detail
