select slotwise.configure_queue(
    $1, pool => pool, strategy => strategy, weight => weight, concurrency_limit => concurrency_limit,
    rate_limit => rate_limit, rate_period => rate_period, retention => retention, failed_retention => failed_retention,
    reset => reset, log_limit => log_limit
)
from jsonb_to_record($2) as settings (
    pool text, strategy text, weight int, concurrency_limit int, rate_limit int, rate_period interval,
    retention interval, failed_retention interval, reset text[], log_limit bigint
)
