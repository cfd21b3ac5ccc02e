select changed, left_over from slotwise._settle_dependencies($1, $2)
