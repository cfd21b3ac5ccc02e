select slotwise._lead_fleet($1, $2, $3);
