select to_json(found)
from (
    select name, pool, paused, queued, running, held, strategy, weight, concurrency_limit, rate_limit, log_limit,
           max_resources, tenant_max_resources, guarantee, preemptible,
           extract(epoch from min_runtime) as min_runtime,
           extract(epoch from oldest_wait) as oldest_wait,
           extract(epoch from rate_period) as rate_period,
           extract(epoch from retention) as retention,
           extract(epoch from failed_retention) as failed_retention
    from slotwise.queues
) as found
order by name
