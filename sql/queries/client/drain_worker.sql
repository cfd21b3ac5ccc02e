select slotwise.drain_worker($1)
