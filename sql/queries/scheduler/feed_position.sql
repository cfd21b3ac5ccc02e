select snapshot, generation, now from slotwise._feed_position()
