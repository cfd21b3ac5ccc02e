select slotwise.resume_worker($1)
