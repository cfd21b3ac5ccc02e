select slotwise.configure_queue(
    $1, pool => pool, strategy => strategy, weight => weight, concurrency_limit => concurrency_limit,
    rate_limit => rate_limit, rate_period => rate_period, retention => retention, failed_retention => failed_retention,
    reset => reset, log_limit => log_limit, max_resources => max_resources, tenant_max_resources => tenant_max_resources,
    guarantee => guarantee, preemptible => preemptible, min_runtime => min_runtime
)
from jsonb_to_record($2) as settings (
    pool text, strategy text, weight int, concurrency_limit int, rate_limit int, rate_period interval,
    retention interval, failed_retention interval, reset text[], log_limit bigint, max_resources jsonb,
    tenant_max_resources jsonb, guarantee jsonb, preemptible boolean, min_runtime interval
)
