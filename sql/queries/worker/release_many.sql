-- Gives up soon on an assignment that another transaction has locked, so that other reports can pass.
select count(*) from (
    select slotwise.release_many($1, $2, make_interval(secs => $3), $4)
    where set_config('lock_timeout', '50ms', true) is not null
) as accepted;
