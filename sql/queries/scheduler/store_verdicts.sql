select slotwise._store_verdicts($1, $2, $3)
