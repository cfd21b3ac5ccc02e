-- Finds the finished jobs whose queue's retention has passed.

-- One step through the lists of a queue's jobs that finished by `cutoff`.
create or replace function slotwise._remove_finished(
    queue_name text, were_completed boolean, cutoff timestamptz, max_rows int, max_bytes int
) returns slotwise.sweep_work
language plpgsql as $$
declare
    lists cursor for
        select b.ctid, b.finished_at, b.job_ids from slotwise.finished_batch b
        where (b.queue, b.completed) = (queue_name, were_completed) and b.finished_at <= cutoff
        order by b.finished_at;
    taken tid[] := '{}';
    listed bigint[] := '{}';
    listed_until timestamptz;
    removal record;
begin
    for list in lists loop
        taken := taken || list.ctid;
        listed := listed || list.job_ids;
        listed_until := list.finished_at;
        exit when cardinality(listed) >= max_rows;
    end loop;
    delete from slotwise.finished_batch b where b.ctid = any (taken);
    select * into removal from slotwise._remove_jobs(listed, were_completed, cutoff, max_rows, max_bytes);

    -- Put back in lists of one step each, so that the rest of a large one is not written again by each step.
    insert into slotwise.finished_batch
    select queue_name, were_completed, rest.finished_at, rest.job_ids[first : first + max_rows - 1]
    from (
        values (removal.unreached, listed_until), (removal.kept, cutoff + interval '5 seconds')
        union all
        select look.job_ids, cutoff + look.pause from slotwise._next_looks(removal.needed, cutoff) look
    ) as rest (job_ids, finished_at), generate_series(1, cardinality(rest.job_ids), max_rows) first;
    return row(removal.rows, removal.bytes, removal.removed, null::jsonb)::slotwise.sweep_work;
end $$;

-- Queues take turns of about a pass each, so that a large backlog keeps no other waiting. After a turn that ended with
-- jobs left, the walk goes round again, and among thousands of queues with turns that are worth the way. The position
-- is [queue, steps of its turn, turns that ended with jobs left, queues passed, queues of the lap before].
create or replace function slotwise._sweep_retention(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    from_queue constant text := slotwise._name_in(after, 0);
    queues cursor for
        with recursive named (queue) as (
            select min(b.queue) from slotwise.finished_batch b where b.queue >= from_queue
            union all
            select (select min(b.queue) from slotwise.finished_batch b where b.queue > named.queue)
            from named where queue is not null
        )
        select named.queue as name, due.completed, due.cutoff
        from named left join lateral (
            select kind.completed, rule.cutoff
            from slotwise._queue_defaults d
                left join lateral (select * from slotwise.queue q where q.name = named.queue offset 0) q on true,
                lateral (
                    values (true, coalesce(q.retention, d.retention)), (false, coalesce(q.failed_retention, d.failed_retention))
                ) as kind (completed, retention),
                lateral (select statement_timestamp() - make_interval(secs => slotwise._seconds(kind.retention))) as rule (cutoff),
                lateral (
                    select b.finished_at from slotwise.finished_batch b
                    where (b.queue, b.completed) = (named.queue, kind.completed) and b.finished_at <= rule.cutoff
                    order by b.finished_at limit 1
                ) oldest
            order by oldest.finished_at - rule.cutoff limit 1
        ) due on true
        where named.queue is not null;
    passed constant bigint := slotwise._number_in(after, 3);
    last_lap constant bigint := slotwise._number_in(after, 4);
    steps bigint;
    turns_cut_short bigint := slotwise._number_in(after, 2);
    looked_at int := 0;
    step slotwise.sweep_work;
begin
    for queue in queues loop
        steps := case when queue.name = from_queue then slotwise._number_in(after, 1) else 0 end;
        if looked_at >= max_rows then
            return slotwise._page_done(
                looked_at, max_rows, 0, jsonb_build_array(queue.name, 0, turns_cut_short, passed + looked_at, last_lap));
        elsif queue.cutoff is not null then
            if steps < (select greatest(b.pass_rows / b.step_rows, last_lap / 20) from slotwise._sweep_budget b) then
                step := slotwise._remove_finished(queue.name, queue.completed, queue.cutoff, max_rows, max_bytes);
                step.rows := step.rows + looked_at;
                step.resume_at := jsonb_build_array(queue.name, steps + 1, turns_cut_short, passed + looked_at, last_lap);
                return step;
            end if;
            turns_cut_short := turns_cut_short + 1;
        end if;
        looked_at := looked_at + 1;
    end loop;
    return row(looked_at, 0, 0, case
        when turns_cut_short > 0 then jsonb_build_array(null, 0, 0, 0, passed + looked_at)
    end)::slotwise.sweep_work;
end $$;
