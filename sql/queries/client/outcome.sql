select to_json(state), result::text, error from slotwise._job_outcome($1)
