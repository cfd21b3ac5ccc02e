select exists (select from slotwise.queues where queued > 0 or running > 0)
