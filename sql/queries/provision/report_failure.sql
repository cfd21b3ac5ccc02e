select slotwise._report_fleet_failure($1, $2, $3);
