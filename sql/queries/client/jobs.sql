-- Sorted before the large values are read, so that Postgres handles one row of them at a time.
select to_json(found)
from (
    select id, kind, state, error, attempt, worker, daemon, created_at, finished_at, progress, cancel_requested,
           exit_status, {options},
           case when $1 ? 'without_metadata' then null else metadata end as metadata,
           case when $1 ? 'without_payloads' then null else payload end as payload,
           case when $1 ? 'without_payloads' then null else result end as result
    from slotwise.find_jobs(
        queue => $1 ->> 'queue', kind => $1 ->> 'kind', state => $1 ->> 'state', tenant => $1 ->> 'tenant',
        batch => $1 ->> 'batch', finished_after => ($1 ->> 'finished_after')::timestamptz,
        finished_before => ($1 ->> 'finished_before')::timestamptz,
        worker => $1 ->> 'worker', before => ($1 -> 'before')::bigint, max_count => coalesce(($1 -> 'limit')::int, 50)
    )
    order by id desc
) as found
