select slotwise.set_labels($1, $2)
