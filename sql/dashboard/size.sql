-- Whether the dashboard can afford to read everything often. Each count stops just past its limit.
create or replace function slotwise._is_small_installation() returns boolean
language plpgsql stable security definer as $$
begin
    return (select true from slotwise.worker_name offset 200 limit 1) is null
        and (select true from slotwise.queue offset 100 limit 1) is null
        and (select true from slotwise._queue_with_history offset 100 limit 1) is null
        and (select true from (select from slotwise._ready_item union all select from slotwise.assignment) job offset 10000 limit 1) is null;
end $$;
