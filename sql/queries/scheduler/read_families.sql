select classes, job_ids, ready_at, next_job from slotwise._read_families($1, $2, $3)
