select job_ids, ready_at, passed_over, terms, homes, shape, failed_on from slotwise._read_heads($1, $2, $3, $4, $5, $6)
