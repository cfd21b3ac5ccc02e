-- Removes the lives of workers that ended long ago.

-- Returns how many rows it removed: none if the name is locked.
create or replace function slotwise._remove_life(life uuid, life_name text) returns bigint
language plpgsql as $$
declare
    runs bigint := 0;
begin
    perform from slotwise.worker_name n where n.name = life_name for update skip locked;
    if not found and exists (select from slotwise.worker_name n where n.name = life_name) then
        return 0;
    end if;
    -- A drain is for good, and so is a run of a daemon that is not to restart.
    delete from slotwise.worker_name n where n.name = life_name and n.worker = life and not n.drained;
    if found then
        delete from slotwise.daemon_run r
        where r.worker_name = life_name and (select d.restart from slotwise.daemon d where d.name = r.daemon) = 'always';
        get diagnostics runs = row_count;
    end if;
    delete from slotwise.heartbeat h where h.worker = life;
    delete from slotwise.worker_tally t where t.worker = life;
    delete from slotwise.worker w where w.id = life;
    return 1 + runs;
end $$;

-- The latest life of a name stays a day, for operators to see; an earlier one an hour, to hear it was replaced.
-- The name goes with its latest life, so that also stays while a life that it took over is at work.
create or replace function slotwise._sweep_old_lives(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql set enable_sort = off as $$
declare
    lives cursor for
        select w.id, w.name, w.ended_at, coalesce(pg_column_size(w.metadata), 0) as bytes,
            (select n.worker from slotwise.worker_name n where n.name = w.name) is distinct from w.id
            or w.ended_at < statement_timestamp() - interval '1 day' and (
                select true from slotwise.worker earlier
                where earlier.name = w.name and earlier.taken_over_at is not null and not earlier.cleared limit 1
            ) is null as may_go
        from slotwise.worker w
        where w.cleared and w.ended_at < statement_timestamp() - interval '1 hour'
            and (w.ended_at, w.id) > (slotwise._time_in(after, 0), slotwise._uuid_in(after, 1))
        order by w.ended_at, w.id;
    removed bigint;
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    for life in lives loop
        removed := 0;
        if life.may_go then
            perform from slotwise.worker w where w.id = life.id for update skip locked;
            removed := case when found then slotwise._remove_life(life.id, life.name) else 0 end;
        end if;
        step.rows := step.rows + greatest(removed, 1);
        if removed > 0 then
            step.bytes := step.bytes + life.bytes;
            step.changed := step.changed + 1;
        end if;
        if step.rows >= max_rows or step.bytes >= max_bytes then
            step.resume_at := jsonb_build_array(life.ended_at, life.id);
            exit;
        end if;
    end loop;
    return step;
end $$;
