select slotwise.retry($1)
