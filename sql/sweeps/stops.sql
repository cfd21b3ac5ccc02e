-- Carries out cancellations that met a running or locked job, and removes requests that have served.

-- For a round that is about to place these jobs, and may have reached them before the sweep.
create or replace function slotwise._cancel_if_requested(job_ids bigint[]) returns void
language plpgsql as $$
declare
    requested constant bigint[] := array(select c.job_id from slotwise.cancellation c where c.job_id = any (job_ids));
begin
    if requested <> '{}' then
        perform slotwise._end_waiting(requested, 'cancelled', null);
    end if;
end $$;

create or replace function slotwise._sweep_stops() returns bigint
language plpgsql as $$
declare
    requested constant bigint[] := array(select distinct c.job_id from slotwise.cancellation c);
    changed bigint := 0;
begin
    if requested <> '{}' then
        changed := cardinality(slotwise._end_waiting(requested, 'cancelled', null)) + slotwise._stop_jobs(requested);
        delete from slotwise.cancellation where ctid = any (array(
            select c.ctid from slotwise.cancellation c
            where slotwise._final_state(c.job_id) is not null
                or (select true from slotwise.job j where j.id = c.job_id) is null
            for update skip locked));
    end if;

    delete from slotwise.stop s
    where (select true from slotwise.assignment a where (a.worker, a.id) = (s.worker, s.assignment)) is null;
    delete from slotwise.backpressure where ctid = any (array(
        select b.ctid from slotwise.backpressure b where b.until <= statement_timestamp() for update skip locked));
    return changed;
end $$;
