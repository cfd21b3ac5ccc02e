select to_json(found) from slotwise.batches as found order by finished_at is not null, created_at desc, name limit $1
