select id, created from slotwise.enqueue_many($1)
