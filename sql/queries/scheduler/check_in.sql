select is_judge, at from slotwise._check_in($1, $2, $3)
