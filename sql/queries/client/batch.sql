select to_json(slotwise.batch($1))
