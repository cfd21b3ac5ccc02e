select status, first_assignment, assigned_at, xid
from slotwise._commit_round($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
