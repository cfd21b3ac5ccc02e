-- Sent as a simple query, for which the two times are equal exactly when it starts a transaction of its own.
select transaction_timestamp() <> statement_timestamp()
