select slotwise._enrol_worker($1, $2, $3, $4);
