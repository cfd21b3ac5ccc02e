select slotwise._unsettled_parents(null)
