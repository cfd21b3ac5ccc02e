-- Removes the jobs, worker, queue and pool of a benchmark, which all have one name. Each call does a bounded part,
-- and the last answers true.

create or replace function slotwise._remove_bench(bench text) returns boolean
language plpgsql security definer as $$
declare
    batch slotwise.finished_batch;
    life uuid;
begin
    -- What an interrupted benchmark still held.
    for life in select w.id from slotwise.worker w where w.pool = bench loop
        perform slotwise._close_attempts(
            life, array(select a.id from slotwise.assignment a where a.worker = life), 'cancelled', null, false, null);
    end loop;

    for batch in
        delete from slotwise.finished_batch b
        where b.ctid = any (array(select b.ctid from slotwise.finished_batch b where b.queue = bench limit 10))
        returning b.*
    loop
        perform slotwise._remove_jobs(bench, batch.completed, batch.job_ids, batch.finished_at);
    end loop;
    if found then
        return false;
    end if;

    -- Made old, so that it goes now.
    update slotwise.worker w set cleared = true, ended_at = '-infinity' where w.pool = bench;
    perform slotwise._remove_old_workers();
    delete from slotwise.queue q where q.name = bench;
    delete from slotwise.pool p where p.name = bench;
    perform slotwise._publish('settings');
    return true;
end $$;
