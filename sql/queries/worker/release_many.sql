-- Gives up soon on an assignment that another transaction has locked, so that other reports can pass.
select count(*) from (
    select slotwise.release_many($1, $2, make_interval(secs => $3), $4, $5)
    where slotwise._limit_transaction(lock_ms => 50)
) as accepted;
