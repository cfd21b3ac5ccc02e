select name, cron, timezone, covered_until, now from slotwise._due_schedules()
