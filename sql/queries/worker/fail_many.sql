-- Gives up soon on an assignment that another transaction has locked, so that other reports can pass.
select count(*) from (
    select slotwise.fail_many($1, $2, $3, $4, $5)
    where slotwise._limit_transaction(lock_ms => 50)
) as accepted;
