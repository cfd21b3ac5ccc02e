-- The rules over the catalog are run apart, in this release's wording. Before first use no scheduler need be running.
with problem as (
    select problem, detail from slotwise.health where problem not in ('old_snapshot', 'locked_table')
)
select problem as name,
    case
        when problem <> 'no_scheduler' then 'fault'
        when exists (select from slotwise.queues where queued > 0 or running > 0) then 'fault'
        else 'advice'
    end as status,
    detail
from problem
union all
select 'health', 'ok', 'the view shows no other problem' where not exists (select from problem)
order by name, detail
