select slotwise.cancel_batch($1)
