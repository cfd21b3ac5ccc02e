select to_json(found)
from (
    select id, queue, kind, state, priority, payload, result, error, attempt, worker, daemon, created_at, run_at,
           finished_at, requires, slots, resources, sticky_key, sticky_worker, sticky, max_attempts, unique_key,
           unique_until, concurrency_key, concurrency_limit, tenant, metadata, depends_on, gang, gang_spread,
           (select jsonb_object_agg(key, value::int) from jsonb_each(prefers)) as prefers,
           extract(epoch from sticky_wait) as sticky_wait,
           extract(epoch from retry_delay) as retry_delay,
           extract(epoch from retry_max_delay) as retry_max_delay,
           extract(epoch from timeout) as timeout,
           extract(epoch from schedule_timeout) as schedule_timeout
    from slotwise.jobs
    where id = $1
) as found
