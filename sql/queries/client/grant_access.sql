select slotwise.grant_access($1, $2)
