select pool, sticky_key, workers from slotwise._load_bindings($1, $2)
