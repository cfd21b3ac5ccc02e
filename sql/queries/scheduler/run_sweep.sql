select changed > 0 as changed, greatest(rows - changed, 0) as unchanged_rows, resume_at::text from slotwise._run_sweep($1, $2, nullif($3::text, '')::jsonb, $4)
