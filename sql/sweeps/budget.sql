-- What one pass of a sweep may do.

-- A pass is made of steps, and ends with the one that reaches any of its limits. A step takes one item even if that
-- is larger than a step, so that nothing stays for its size. Its time leaves room for that last step within the
-- connection's statement_timeout.
create or replace view slotwise._sweep_budget as
select 10000 as pass_rows, 16 * 1024 * 1024 as pass_bytes,
    least('100 milliseconds', nullif(current_setting('statement_timeout'), '0')::interval / 3) as pass_time,
    500 as step_rows, 4 * 1024 * 1024 as step_bytes;

create or replace function slotwise._budget_is_spent(rows bigint, bytes bigint, started timestamptz) returns boolean
language plpgsql as $$
declare
    budget constant slotwise._sweep_budget := (select b from slotwise._sweep_budget b);
begin
    return rows >= budget.pass_rows or bytes >= budget.pass_bytes or clock_timestamp() >= started + budget.pass_time;
end $$;
