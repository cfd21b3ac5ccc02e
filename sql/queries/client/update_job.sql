select slotwise.update_job(
    $1, priority => ($2 -> 'priority')::int, queue => $2 ->> 'queue', run_at => ($2 ->> 'run_at')::timestamptz,
    delay => ($2 ->> 'delay')::interval, requires => $2 ->> 'requires', resources => $2 -> 'resources',
    timeout => ($2 ->> 'timeout')::interval, max_attempts => ($2 -> 'max_attempts')::int,
    reset => array(select jsonb_array_elements_text($2 -> 'reset'))
)
