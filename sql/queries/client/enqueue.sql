-- A null argument gets its default.
select slotwise.enqueue(
    kind => $1, payload => $2, queue => $3, priority => $4, run_at => $5, delay => $6::interval,
    requires => $7, prefers => $8, slots => $9, resources => $10,
    sticky_key => $11, sticky_worker => $12, sticky => $13, sticky_wait => $14::interval,
    max_attempts => $15, retry_delay => $16::interval, retry_max_delay => $17::interval,
    timeout => $18::interval, schedule_timeout => $19::interval,
    unique_key => $20, unique_until => $21, concurrency_key => $22, concurrency_limit => $23,
    tenant => $24, metadata => $25, depends_on => $26, gang => $27, gang_spread => $28
)
