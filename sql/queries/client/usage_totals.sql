-- Both ends are rounded down, so periods that adjoin share no hour.
select to_json(found)
from (
    select case when $3::boolean then queue end as queue, case when $4::boolean then tenant end as tenant, resource,
           sum(seconds) as seconds
    from slotwise.usage
    where hour >= date_trunc('hour', $1::timestamptz, 'UTC')
        and hour < date_trunc('hour', coalesce($2::timestamptz, 'infinity'), 'UTC')
    group by 1, 2, 3
) as found
order by queue, tenant, resource
