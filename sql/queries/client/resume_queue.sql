select slotwise.resume_queue($1)
