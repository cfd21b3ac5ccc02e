select slotwise._record_verdicts($1, $2, $3)
