select slotwise.evict_worker($1)
