select pool, spec from slotwise._load_workers($1)
