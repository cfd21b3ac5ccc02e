select to_json(found)
from (
    select id, queue, kind, state, priority, error, attempt, worker, daemon, created_at, run_at, finished_at,
           requires, slots, resources, sticky_key, sticky_worker, sticky, max_attempts, unique_key, unique_until,
           concurrency_key, concurrency_limit, tenant, metadata, depends_on, gang, gang_spread,
           case when $1 ? 'without_payloads' then null else payload end as payload,
           case when $1 ? 'without_payloads' then null else result end as result,
           (select jsonb_object_agg(key, value::int) from jsonb_each(prefers)) as prefers,
           extract(epoch from sticky_wait) as sticky_wait,
           extract(epoch from retry_delay) as retry_delay,
           extract(epoch from retry_max_delay) as retry_max_delay,
           extract(epoch from timeout) as timeout,
           extract(epoch from schedule_timeout) as schedule_timeout
    from slotwise.find_jobs(
        queue => $1 ->> 'queue', kind => $1 ->> 'kind', state => $1 ->> 'state', tenant => $1 ->> 'tenant',
        worker => $1 ->> 'worker', before => ($1 -> 'before')::bigint, max_count => coalesce(($1 -> 'limit')::int, 50)
    )
) as found
order by id desc
