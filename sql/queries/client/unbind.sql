select slotwise.unbind($1, $2)
