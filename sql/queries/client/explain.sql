select to_json(found)
from (
    select reason, detail, shortfall, remedy
    from slotwise.explain($1)
) as found
