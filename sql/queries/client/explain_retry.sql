select slotwise.explain_retry($1)
