select slotwise.deregister_worker($1, release => true);
