select slotwise.put_schedule($1, $2, $3, timezone => $4)
