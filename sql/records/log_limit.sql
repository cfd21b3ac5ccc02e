-- How many bytes of an attempt's log are kept.

create or replace function slotwise._log_limit(queue text) returns bigint
language plpgsql stable as $$
begin
    return coalesce(
        (select q.log_limit from slotwise.queue q where q.name = _log_limit.queue), (select d.log_limit from slotwise._queue_defaults d));
end $$;

-- Lets a worker drop what would be cut here anyway.
create or replace function slotwise._log_limit_of(holder uuid, assignment bigint) returns bigint
language sql stable security definer as $$
    select slotwise._log_limit((select a.queue from slotwise.assignment a where (a.worker, a.id) = (holder, assignment)))
$$;
