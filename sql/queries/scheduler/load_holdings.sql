select pool, assignment, worker, job, queue, concurrency_key, slots, resources, devices, daemon
from slotwise._load_holdings($1, $2)
