select from slotwise._check_out($1)
