select slotwise._leave_fleet($1, $2);
