select job_ids, ready_at, passed_over, terms, home, shape from slotwise._read_heads($1, $2, $3, $4, $5, $6)
