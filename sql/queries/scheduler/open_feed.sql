select snapshot, generation, now from slotwise._open_feed()
