select slotwise.save_checkpoint($1, $2, $3, $4::text::jsonb);
