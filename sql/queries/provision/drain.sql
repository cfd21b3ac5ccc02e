select slotwise._drain_enrolled($1, $2);
