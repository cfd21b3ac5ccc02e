select slotwise._remove_bench($1)
