select slotwise.complete($1, $2, $3::text::jsonb);
