-- Rounds and sweeps check under a lock what committed before it, whatever isolation the application prefers.
set default_transaction_isolation = 'read committed'
