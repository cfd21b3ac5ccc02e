-- Jobs with `after_batch` or `run_if`. Their batch counts as one more parent. When the last has ended they are judged
-- as everything stands then, since a retry or a new member may have undone an earlier end.

create or replace function slotwise._check_batch_options(batch text, after_batch text, run_if text, depends_on bigint[])
returns void
language plpgsql as $$
begin
    if length(batch) not between 1 and 255 or length(after_batch) not between 1 and 255 or run_if <> 'completed' then
        perform slotwise._check_optional_name('batch', batch), slotwise._check_optional_name('after_batch', after_batch),
            slotwise._check_choice('run_if', run_if, '{completed, ended, failed}');
    end if;
    if batch = after_batch then
        perform slotwise._refuse('after_batch', format(
            'is %s, the job''s own batch, so it would wait for itself; leave out batch, or give it another', slotwise._quoted(batch)));
    elsif run_if <> 'completed' and after_batch is null and coalesce(cardinality(depends_on), 0) = 0 then
        perform slotwise._refuse('run_if', 'needs depends_on or after_batch, the jobs whose end it is about');
    end if;
end $$;

-- A new waiter holds this lock in shared mode, which keeps retention away from the batch until the waiter is visible.
-- Batches share 64 of them, so that a list of waiters cannot fill the server's table of locks.
create or replace function slotwise._batch_lock(batch text) returns int
language sql immutable as $$
    select hashtext(batch) & 63
$$;

-- A change of nothing has the sweep look at the batch, which may have ended before the caller commits.
create or replace function slotwise._look_at_batches(batches text[]) returns void
language plpgsql as $$
begin
    insert into slotwise.batch_change (batch) select distinct batch from unnest(batches) batch where batch is not null;
end $$;

-- `batches` has a name for each job, or one for all, or a null if they wait only for their parents.
create or replace function slotwise._add_waiters(job_ids bigint[], batches text[], run_if text) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared(x'736c6f62'::int, lock)
    from (select distinct slotwise._batch_lock(batch) from unnest(batches) batch) as needed (lock);
    insert into slotwise.waiter
    select id, 'waiting', coalesce(run_if, 'completed'), coalesce(batch, batches[1])
    from (select unnest(job_ids), unnest(batches)) as new (id, batch);
    perform slotwise._look_at_batches(batches);
end $$;

-- The caller counts the batch among each job's parents.
create or replace function slotwise._await_batches_again(job_ids bigint[]) returns void
language plpgsql as $$
declare
    batches text[];
begin
    with waiting as (update slotwise.waiter w set stage = 'waiting' where w.job_id = any (job_ids) returning w.batch)
    select array_agg(batch) into batches from waiting;
    if batches is not null then
        perform slotwise._look_at_batches(batches);
    end if;
end $$;

-- Those of the jobs that are waiters, with how their batch stands. Each batch is added up once.
create or replace function slotwise._waiters_among(job_ids bigint[])
returns table (job_id bigint, batch text, run_if text, unfinished bigint, unsuccessful bigint)
language sql stable as $$
    select unnest(alike.job_ids), alike.batch, alike.run_if, s.unfinished, s.unsuccessful
    from (
        select w.batch, w.run_if, array_agg(w.job_id) as job_ids from slotwise.waiter w where w.job_id = any (job_ids)
        group by w.run_if, w.batch
    ) alike, slotwise._batch_standing(alike.batch) s
$$;

create or replace function slotwise._describe_batch(batch text, unsuccessful bigint) returns text
language sql stable as $$
    select format('batch %s, which it waits for, has %s that failed, %s cancelled or expired', slotwise._quoted(batch),
        case unsuccessful when 1 then '1 job' else unsuccessful || ' jobs' end, case unsuccessful when 1 then 'was' else 'were' end)
$$;

-- What each waiter has left to wait for. `doom` says why it cannot run, however the rest ends.
create or replace function slotwise._waits_of(job_ids bigint[])
returns table (job_id bigint, run_if text, unfinished_parents bigint[], unfinished_members bigint, doom text)
language sql stable as $$
    select w.job_id, w.run_if, parents.unfinished, w.unfinished, case
        when w.run_if = 'completed' then
            coalesce(parents.doom, case when w.unsuccessful > 0 then slotwise._describe_batch(w.batch, w.unsuccessful) end)
        when w.run_if = 'failed' and parents.unfinished is null and parents.doom is null and w.unfinished = 0 and w.unsuccessful = 0
            then 'its run_if is "failed", and no job that it waits for has failed'
    end
    from slotwise._waiters_among(job_ids) w, lateral (
        select array_agg(parent) filter (where state is null) as unfinished,
            min(slotwise._describe_parent(parent, state)) filter (where state <> 'completed') as doom
        from unnest((select j.depends_on from slotwise.job j where j.id = w.job_id)) parent, slotwise._final_state(parent) state
    ) parents
$$;

-- Unblocks or cancels waiters whose last parent or batch has ended, or has them wait again. The caller has locked their
-- items and marked all that they waited for as settled. Returns those that it cancelled.
create or replace function slotwise._judge_waiters(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    wait record;
    unblocked bigint[] := '{}';
    doomed bigint[] := '{}';
    dooms text[] := '{}';
    items slotwise.deferred_item[];
begin
    for wait in select * from slotwise._waits_of(job_ids) loop
        if wait.doom is not null then
            doomed := doomed || wait.job_id;
            dooms := dooms || wait.doom;
        elsif wait.unfinished_parents is null and wait.unfinished_members = 0 then
            unblocked := unblocked || wait.job_id;
        else
            update slotwise.deferred_item d
            set parents_left = slotwise._add_dependencies(wait.unfinished_parents, array[wait.job_id], must_judge => true)
                + (wait.unfinished_members > 0)::int
            where d.job_id = wait.job_id;
            perform slotwise._await_batches_again(array[wait.job_id]) where wait.unfinished_members > 0;
        end if;
    end loop;

    with taken as (delete from slotwise.deferred_item d where d.job_id = any (unblocked) returning d.*)
    select array_agg(row(
        job_id, greatest(ready_at, clock_timestamp()), class, attempts, failures, expires_at, 0, queue)::slotwise.deferred_item)
    into items from taken;
    if items is not null then
        perform slotwise._admit(items);
    end if;
    return slotwise._cancel_doomed(doomed, dooms);
end $$;
