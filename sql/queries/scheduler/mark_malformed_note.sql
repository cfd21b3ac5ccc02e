select slotwise._mark_malformed_note($1, $2::jsonb, $3)
