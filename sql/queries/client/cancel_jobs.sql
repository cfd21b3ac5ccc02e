select slotwise.cancel_jobs(
    queue => $1 ->> 'queue', kind => $1 ->> 'kind', state => $1 ->> 'state', tenant => $1 ->> 'tenant',
    batch => $1 ->> 'batch', finished_after => ($1 ->> 'finished_after')::timestamptz,
    finished_before => ($1 ->> 'finished_before')::timestamptz,
    worker => $1 ->> 'worker', before => ($1 -> 'before')::bigint, max_count => ($1 -> 'limit')::int
)
