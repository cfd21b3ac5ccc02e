select slotwise.pause_queue($1)
