select slotwise._forget_worker($1, $2);
