select slotwise.enqueue({options})
