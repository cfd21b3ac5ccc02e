-- Folds the changes of batches into their counts, and tells the waiters of those batches. Whatever can end a wait
-- writes a change, so a batch that is idle is never looked at.

create or replace function slotwise._fold_batch_changes(changes slotwise._batch_change[]) returns void
language plpgsql as $$
begin
    delete from slotwise.batch_change where ctid = any (array(
        select (select c.ctid from slotwise.batch_change c where (c.xid, c.number) = (folded.xid, folded.number))
        from unnest(changes) folded));
    insert into slotwise.batch_count as c
    select batch, sum(total), sum(completed), sum(failed), sum(cancelled), sum(expired), max(last_completed_at),
        max(last_unsuccessful_at)
    from unnest(changes) where (total, completed, failed, cancelled, expired) <> (0, 0, 0, 0, 0) group by batch
    on conflict (batch) do update set
        total = c.total + excluded.total,
        completed = c.completed + excluded.completed,
        failed = c.failed + excluded.failed,
        cancelled = c.cancelled + excluded.cancelled,
        expired = c.expired + excluded.expired,
        last_completed_at = greatest(c.last_completed_at, excluded.last_completed_at),
        last_unsuccessful_at = greatest(c.last_unsuccessful_at, excluded.last_unsuccessful_at);
    delete from slotwise.batch_count c
    where c.batch = any (array(select batch from unnest(changes)))
        and (c.total, c.completed, c.failed, c.cancelled, c.expired) = (0, 0, 0, 0, 0);
end $$;

-- Up to `per_batch` waiters of each batch that have something to learn from it, by the changes folded so far. Any
-- other change brings the sweep back.
create or replace function slotwise._due_waiters(batches text[], per_batch int) returns table (batch text, job_ids bigint[])
language sql stable as $$
    select * from (
        select name, array(
            select w.job_id from slotwise.waiter w
            where folded.unfinished is not true and (w.batch, w.stage) = (name, 'waiting')
            union all
            select w.job_id from slotwise.waiter w
            where folded.unfinished and folded.unsuccessful and (w.batch, w.stage, w.run_if) = (name, 'waiting', 'completed')
            limit per_batch)
        from unnest(batches) name left join lateral (
            select c.total > c.completed + c.failed + c.cancelled + c.expired, c.failed + c.cancelled + c.expired > 0
            from slotwise.batch_count c where c.batch = name offset 0
        ) as folded (unfinished, unsuccessful) on true
        offset 0
    ) as due (batch, job_ids)
    where due.job_ids <> '{}'
$$;

-- Tells these waiters how their batches stand, and passes over those that are locked. Returns how many it told.
create or replace function slotwise._settle_waiters(job_ids bigint[]) returns bigint
language plpgsql as $$
declare
    waiter record;
    told bigint[] := '{}';
    judged bigint[] := '{}';
    doomed bigint[] := '{}';
    dooms text[] := '{}';
begin
    -- The lock keeps a retry away, so what the next statement sees is about the run that it settles.
    job_ids := array(
        select w.job_id from slotwise.waiter w where w.job_id = any (job_ids) and w.stage = 'waiting' for update skip locked);
    for waiter in
        select w.*, w.run_if = 'completed' and w.unsuccessful > 0 as is_doomed,
            (select d.parents_left from slotwise.deferred_item d where d.job_id = w.job_id for update skip locked)
        from slotwise._waiters_among(job_ids) w
    loop
        if waiter.parents_left is null then
            -- A job that has no item has finished already.
            continue when exists (select from slotwise.deferred_item d where d.job_id = waiter.job_id);
        elsif waiter.unfinished > 0 and not waiter.is_doomed then
            continue;
        elsif waiter.is_doomed then
            doomed := doomed || waiter.job_id;
            dooms := dooms || slotwise._describe_batch(waiter.batch, waiter.unsuccessful);
        elsif waiter.parents_left > 1 then
            update slotwise.deferred_item d set parents_left = d.parents_left - 1 where d.job_id = waiter.job_id;
        else
            judged := judged || waiter.job_id;
        end if;
        told := told || waiter.job_id;
    end loop;

    update slotwise.waiter w set stage = 'told' where w.job_id = any (told);
    perform slotwise._cancel_doomed(doomed, dooms), slotwise._judge_waiters(judged);
    return cardinality(told);
end $$;

-- Tells `per_batch` due waiters of each batch, and returns how many. It looks at ten times as many at most, so one
-- behind more locked ones waits for their transaction.
create or replace function slotwise._settle_batches(batches text[], per_batch int) returns bigint
language plpgsql as $$
declare
    told constant bigint := slotwise._settle_waiters(array(
        select free.id from slotwise._due_waiters(batches, 10 * per_batch) due, lateral (
            select id from unnest(due.job_ids) id
            where cardinality(due.job_ids) <= per_batch
                or (select true from slotwise.deferred_item d where d.job_id = id for update skip locked)
                or (select true from slotwise.deferred_item d where d.job_id = id) is null
            limit per_batch
        ) free));
begin
    perform slotwise._look_at_batches(array(select batch from slotwise._due_waiters(batches, 1)));
    return told;
end $$;

-- The position is [transaction, number, last number of the walk, waiters told in it]. After any, the walk goes round
-- again: their batch may have more, and one that was cancelled may have ended another batch.
create or replace function slotwise._sweep_batches(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    from_xid constant xid8 := coalesce((after ->> 0)::xid8, (select c.xid from slotwise._first_batch_change c));
    -- Or it would never end while waiters are locked, since their batches get a change at each look.
    last_number constant bigint := coalesce((after ->> 2)::bigint, pg_sequence_last_value('slotwise.batch_change_number'));
    changes constant slotwise._batch_change[] := array(
        select c from slotwise._batch_change c
        where (c.xid, c.number) > (from_xid, slotwise._number_in(after, 1)) and c.number <= last_number
        order by c.xid, c.number limit max_rows);
    last constant slotwise._batch_change := changes[max_rows];
    due text[];
    told bigint := 0;
    told_in_walk bigint;
begin
    perform slotwise._fold_batch_changes(changes);
    due := array(select batch from slotwise._due_waiters(array(select distinct batch from unnest(changes)), 1));
    if due <> '{}' then
        told := slotwise._settle_batches(due, max_rows / cardinality(due));
    end if;

    told_in_walk := slotwise._number_in(after, 3) + told;
    return row(greatest(cardinality(changes), told), 0, told, case
        when last.xid is not null then jsonb_build_array(last.xid::text, last.number, last_number, told_in_walk)
        when told_in_walk > 0 then '[]'
    end)::slotwise.sweep_work;
end $$;
