select id, to_jsonb(condition), overloaded from slotwise._impaired_workers()
