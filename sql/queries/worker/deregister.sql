select slotwise.deregister_worker($1);
