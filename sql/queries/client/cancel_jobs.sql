select slotwise.cancel_jobs(
    queue => $1 ->> 'queue', kind => $1 ->> 'kind', state => $1 ->> 'state', tenant => $1 ->> 'tenant',
    worker => $1 ->> 'worker', before => ($1 -> 'before')::bigint, max_count => ($1 -> 'limit')::int
)
