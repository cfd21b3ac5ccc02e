select is_judge, at from slotwise._report_presence($1, $2, $3, $4)
