select stores_verdicts, at from slotwise._report_presence($1, $2, $3, $4, $5, $6)
