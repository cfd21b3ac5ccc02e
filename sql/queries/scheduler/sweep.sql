select slotwise._sweep($1)
