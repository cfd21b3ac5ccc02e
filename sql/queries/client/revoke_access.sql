select slotwise.revoke_access($1)
