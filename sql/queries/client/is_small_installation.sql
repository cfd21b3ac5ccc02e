select slotwise._is_small_installation()
