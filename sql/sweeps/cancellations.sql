-- Carries out cancellations that met a running or locked job, and removes requests that have served.

-- Ends those of the jobs that wait and have a request, and counts them. A round calls it for the jobs that it is
-- about to place, since it may have reached them before the sweep.
create or replace function slotwise._carry_out_cancellations(job_ids bigint[]) returns int
language plpgsql as $$
declare
    locked constant bigint[] := array(
        select c.job_id from slotwise._current_cancellation c
        where c.job_id = any (job_ids) and coalesce(
            (select true from slotwise.deferred_item d where d.job_id = c.job_id for update skip locked),
            (select true from slotwise.queue_item i
            where (i.class, i.job_id) = ((select j.class from slotwise.job j where j.id = c.job_id), c.job_id)
            for update skip locked)));
begin
    return case when locked = '{}' then 0 else cardinality(slotwise._end_waiting(locked, 'cancelled', null)) end;
end $$;

-- Counts the requests that it removed. One whose run has ended leaves a record, under a lock that keeps retention away.
create or replace function slotwise._remove_served_cancellations(job_ids bigint[], max_rows int) returns bigint
language plpgsql as $$
declare
    removed bigint;
begin
    with served as (
        delete from slotwise.cancellation where ctid = any (array(
            select c.ctid from slotwise.cancellation c
            where c.job_id = any (job_ids) and case
                when (select true from slotwise.job j where j.id = c.job_id) is null then true
                when slotwise._final_state(c.job_id) is not null or c.run <> slotwise._current_run(c.job_id) then
                    (select true from slotwise.job j where j.id = c.job_id for key share skip locked)
            end
            limit max_rows for update skip locked))
        returning job_id, run
    ), recorded as (
        insert into slotwise.served_cancellation as known
        select s.job_id, max(s.run) from served s where (select true from slotwise.job j where j.id = s.job_id) group by s.job_id
        on conflict (job_id) do update set run = greatest(known.run, excluded.run)
    )
    select count(*) into removed from served;
    return removed;
end $$;

create or replace function slotwise._sweep_cancellations(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    requested bigint[] := array(
        select c.job_id from slotwise.cancellation c where c.job_id > slotwise._number_in(after, 0)
        order by c.job_id limit max_rows);
    running slotwise.assignment[];
    changed bigint;
    served bigint;
begin
    if requested = '{}' then
        return slotwise._page_done(0, max_rows, 0, null);
    end if;
    -- Gangs can fill the step with fewer jobs.
    running := array(
        select a from slotwise._assignments_to_cancel(requested) a order by a.job_id fetch first (max_rows) rows with ties);
    if cardinality(running) >= max_rows then
        requested := array(select id from unnest(requested) id where id <= (running[max_rows]).job_id);
    end if;
    changed := slotwise._carry_out_cancellations(requested) + slotwise._request_stops(running, 'cancelled');

    served := slotwise._remove_served_cancellations(requested, max_rows);
    return slotwise._page_done(greatest(cardinality(requested), cardinality(running)), max_rows, changed + served,
        jsonb_build_array(requested[cardinality(requested)]));
end $$;
