select slotwise._load_memory($1)
