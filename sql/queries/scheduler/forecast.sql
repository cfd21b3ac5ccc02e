select sweep, seconds from slotwise._forecast($1)
