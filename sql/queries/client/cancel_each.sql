select slotwise._cancel_each($1)
