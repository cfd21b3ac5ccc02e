select name, cron, timezone, covered_until, now, seconds from slotwise._due_schedules($1)
