select slotwise.drop_schedule($1)
