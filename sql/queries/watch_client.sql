-- For a whole session, what _limit_transaction does for one transaction: a statement ends once its client has gone.
do $$ begin
    set client_connection_check_interval = '250ms';
exception when invalid_parameter_value then
    -- A server on Windows cannot watch.
end $$
