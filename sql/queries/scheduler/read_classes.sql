select job_ids, ready_at, passed_over, description from slotwise._read_classes($1, $2, $3, $4, $5)
