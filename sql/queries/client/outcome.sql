select to_json(state), result::text, error from slotwise.jobs where id = $1
