select slotwise._migration_is_finished()
