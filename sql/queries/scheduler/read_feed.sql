select topic, at, subject, number, pool, name, ids from slotwise._read_feed($1, $2, $3)
