-- For a whole session, what _limit_transaction does for one transaction: a statement ends once its client has gone.
-- Not in a DO block, which needs the right to use plpgsql.
set client_connection_check_interval = '250ms'
