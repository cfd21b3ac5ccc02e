select to_json(found) from slotwise.logs($1, slotwise._log_end($1, $2)) as found
