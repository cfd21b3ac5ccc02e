select slotwise._adopt_worker($1, $2);
