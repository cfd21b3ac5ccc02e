select slotwise.stop_daemon($1)
