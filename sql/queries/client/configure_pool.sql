select slotwise.configure_pool(
    $1, unhealthy_after => unhealthy_after, evict_after => evict_after, stop_timeout => stop_timeout,
    reserve_after => reserve_after, busy_above => busy_above, min_workers => min_workers, max_workers => max_workers,
    reset => reset, fairness => fairness
)
from jsonb_to_record($2) as settings (
    unhealthy_after interval, evict_after interval, stop_timeout interval, reserve_after interval,
    busy_above numeric, min_workers int, max_workers int, reset text[], fairness text
)
