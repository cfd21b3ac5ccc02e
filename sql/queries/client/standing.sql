select to_json(found) from (select $1 as id, state, outcome, exit_status, error from slotwise._job_outcome($1)) as found
