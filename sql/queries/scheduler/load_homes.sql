select pool, sticky_key, worker from slotwise._load_homes($1, $2)
