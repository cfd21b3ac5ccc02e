select slotwise.cancel($1)
