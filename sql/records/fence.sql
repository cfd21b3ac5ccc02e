-- Lets only the holder of an open assignment record something for its job.

-- The assignment, or null unless the worker holds it. It cannot close before the caller's transaction ends, so nothing
-- that an attempt records commits after its successor has begun. Writers do not wait for each other here.
create or replace function slotwise._keep_open(holder uuid, assignment bigint) returns slotwise.assignment
language plpgsql as $$
declare
    held slotwise.assignment;
begin
    if slotwise._reads_one_snapshot() then
        perform slotwise._check_assignments_are_seen(holder, array[assignment]);
    end if;
    select * into held from slotwise.assignment a where (a.worker, a.id) = (holder, _keep_open.assignment) for key share;
    return held;
end $$;
