select slotwise._evict_workers($1, $2, $3)
