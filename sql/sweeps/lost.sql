-- Declares lost what offline workers hold.

-- A locked assignment is being reported or written for, perhaps in an open transaction, and waits for the next walk.
create or replace function slotwise._sweep_lost(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql set enable_sort = off as $$
declare
    lives cursor for
        select w.id, w.ended_at, case w.end_reason when 'released' then 'released' else 'lost' end::slotwise.outcome as outcome,
            case when w.id = slotwise._uuid_in(after, 1) then slotwise._number_in(after, 2) else 0 end as after_assignment
        from slotwise.worker w
        where w.ended_at is not null and not w.cleared
            and (w.ended_at, w.id) >= (slotwise._time_in(after, 0), slotwise._uuid_in(after, 1))
        order by w.ended_at, w.id;
    page bigint[];
    held bigint[];
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    for life in lives loop
        page := array(
            select a.id from slotwise.assignment a where a.worker = life.id and a.id > life.after_assignment
            order by a.id limit max_rows - step.rows);
        if page <> '{}' then
            held := array(
                select a.id from slotwise.assignment a
                where a.worker = life.id and a.id between page[1] and page[cardinality(page)] for update skip locked);
            step.changed := step.changed
                + (select count(*) from slotwise._close_attempts(life.id, held, life.outcome, null, true, '0'));
        end if;

        update slotwise.worker set cleared = true
        where ctid = (select w.ctid from slotwise.worker w where w.id = life.id for update skip locked)
            and not exists (select from slotwise.assignment a where a.worker = life.id);
        if found then
            update slotwise.heartbeat set expected = false
            where ctid = (select h.ctid from slotwise.heartbeat h where h.worker = life.id for update skip locked);
        end if;

        step.rows := step.rows + greatest(cardinality(page), 1);
        if step.rows >= max_rows then
            step.resume_at := jsonb_build_array(life.ended_at, life.id, coalesce(page[cardinality(page)], life.after_assignment));
            exit;
        end if;
    end loop;
    return step;
end $$;
