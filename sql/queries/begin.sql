begin isolation level read committed; select slotwise._limit_transaction(idle_ms => {})
