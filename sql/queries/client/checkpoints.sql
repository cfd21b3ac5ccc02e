select name, value from slotwise.checkpoints($1)
