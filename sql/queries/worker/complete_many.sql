-- Gives up soon on an assignment that another transaction has locked, so that other reports can pass.
select count(*) from (
    select slotwise.complete_many($1, $2, $3::text[]::jsonb[], $4)
    where slotwise._limit_transaction(lock_ms => 50)
) as accepted;
