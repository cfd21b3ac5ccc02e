-- A sweep is one bounded pass, `_sweep_<name>()`, that skips locked rows and returns how much it changed.
-- The answer is null while another replica runs that sweep.

create or replace function slotwise._sweep(name text) returns bigint
language plpgsql security definer set lock_timeout = '1s' as $$
declare
    changed bigint;
begin
    if pg_try_advisory_xact_lock(x'736c6f73'::int, hashtext(name)) then
        execute format('select slotwise.%I()', '_sweep_' || name) into changed;
    end if;
    return changed;
end $$;
