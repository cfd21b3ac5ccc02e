select topic, at, subject, number, pool, name, ids from slotwise._feed_since($1, $2, $3, $4)
