-- Removes the jobs, worker, queue and pool of a benchmark, which all have one name. Each call does a bounded part,
-- and the last answers true.

create or replace function slotwise._remove_bench(bench text) returns boolean
language plpgsql security definer as $$
declare
    life uuid;
begin
    -- What an interrupted benchmark still held.
    for life in select w.id from slotwise.worker w where w.pool = bench loop
        perform slotwise._close_attempts(
            life, array(select a.id from slotwise.assignment a where a.worker = life), 'cancelled', null, false, null);
    end loop;

    perform slotwise._remove_finished(bench, latest.completed, latest.finished_at, b.pass_rows, b.pass_bytes)
    from slotwise._sweep_budget b, (
        select f.completed, max(f.finished_at) as finished_at from slotwise.finished_batch f where f.queue = bench
        group by f.completed limit 1
    ) latest;
    if found then
        return false;
    end if;

    perform slotwise._remove_life(w.id, w.name) from slotwise.worker w where w.pool = bench;
    delete from slotwise.queue q where q.name = bench;
    delete from slotwise.pool p where p.name = bench;
    delete from slotwise.pool_count c where c.pool = bench;
    perform slotwise._publish('settings');
    return true;
end $$;
