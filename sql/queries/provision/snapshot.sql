select slotwise._snapshot_fleet($1, $2, $3);
