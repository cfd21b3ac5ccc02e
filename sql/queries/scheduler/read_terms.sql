select class, priority, tenant, sticky_key, sticky_worker, sticky_hard, sticky_wait, concurrency_key, concurrency_limit,
    preemptible, home
from slotwise._read_terms($1)
