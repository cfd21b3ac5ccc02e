-- Limits that last until the caller's transaction ends. RDS Proxy pins a connection that sends SET or set_config itself,
-- but not one that calls a function.
create or replace function slotwise._limit_transaction(idle_ms int = null, lock_ms int = null) returns boolean
language plpgsql security definer as $$
declare
    ignored text;
begin
    -- A process that freezes before its commit must not keep its locks.
    if idle_ms is not null then
        ignored := set_config('idle_in_transaction_session_timeout', idle_ms::text, true);
    end if;
    if lock_ms is not null then
        ignored := set_config('lock_timeout', lock_ms::text, true);
    end if;
    -- A caller gives up by closing its connection. Otherwise a statement that waits for a lock would not notice.
    if current_setting('client_connection_check_interval') = '0' then
        begin
            ignored := set_config('client_connection_check_interval', '250ms', true);
        exception when invalid_parameter_value then
            -- A server on Windows cannot watch.
        end;
    end if;
    return true;
end $$;
