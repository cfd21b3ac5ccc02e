-- Asks workers to end attempts early, and tells them why.

-- The assignments hold their capacity until they are reported. Returns how many workers were told.
create or replace function slotwise._request_stops(assignments slotwise.assignment[], why slotwise.outcome) returns bigint
language plpgsql as $$
declare
    workers uuid[];
begin
    with requested as (
        insert into slotwise.stop
        select a.worker, a.id, why, clock_timestamp() from unnest(assignments) a
        where (select true from slotwise.stop s where (s.worker, s.assignment) = (a.worker, a.id) limit 1) is null
        returning worker, assignment
    ), published as (
        insert into slotwise.event (topic, subject, pool, ids)
        select 'stopping', r.worker, (select w.pool from slotwise.worker w where w.id = r.worker), array_agg(r.assignment)
        from requested r group by r.worker
        returning subject
    )
    select array_agg(subject) into workers from published;
    perform slotwise._wake_worker(worker, 'stop') from unnest(workers) worker;
    return coalesce(cardinality(workers), 0);
end $$;

create or replace function slotwise.stops(worker uuid) returns table (assignment bigint, reason text)
language sql stable security definer as $$
    select distinct on (s.assignment) s.assignment, coalesce((
        -- A member that is cancelled while its job is not has lost another member.
        select 'gang_broken' from slotwise.assignment a
        where (a.worker, a.id) = (s.worker, s.assignment) and a.in_gang and s.reason = 'cancelled'
            and not exists (select from slotwise._current_cancellation c where c.job_id = a.job_id)
    ), s.reason::text)
    from slotwise._open_stop s
    where s.worker = stops.worker order by s.assignment, s.requested_at
$$;

comment on function slotwise.stops is 'The assignments that a worker is asked to stop, each with the reason.';
