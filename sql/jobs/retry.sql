-- Retrying by hand. The job keeps its id and history, and gets all its attempts anew.

-- The jobs that ended without completing and are no daemon's, with what a retry needs of them.
create or replace view slotwise._retryable_job as
select j.id, j.class, j.queue, j.kind, j.unique_until, j.depends_on, j.schedule_timeout, ending.ctid as ending, ending.attempt,
    case when j.unique_key is not null and (j.unique_until is distinct from 'started' or ending.attempt = 0)
        and (select k.passed from slotwise.key_use k where k.job_id = j.id) is not true then j.unique_key end as needed_key,
    ending.state, waiter.batch as after_batch, waiter.run_if
from slotwise.job j, lateral (
    select h.ctid, h.attempt, h.state from slotwise.history h where h.job_id = j.id and h.state is not null limit 1
) ending left join lateral (select * from slotwise.waiter w where w.job_id = j.id offset 0) waiter on true
where j.daemon is null and ending.state <> 'completed';

-- Locks the ends of those of the jobs that have not completed, against retention and other retries, and returns those jobs.
--
-- Postgres also locks a row that has changed while it waited. If another retry has put that job back, a list may need the
-- row to move the job, and hold a key that this retry needs. So it then lets go of all, and starts over.
create or replace function slotwise._lock_ends(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    ending record;
    locked bigint[];
begin
    loop
        begin
            locked := '{}';
            for ending in
                -- With "<>" the index of all unsuccessful jobs might be read.
                select h.ctid, h.job_id from slotwise.history h
                where h.job_id = any (job_ids) and (h.state = 'completed') is false order by h.job_id
            loop
                perform from slotwise.history h where h.ctid = ending.ctid and h.state is not null for update;
                if found then
                    locked := locked || ending.job_id;
                -- A job that retention has removed leaves no lock behind.
                elsif exists (select from slotwise.job j where j.id = ending.job_id) then
                    raise sqlstate 'SWUND';
                end if;
            end loop;
            return locked;
        exception when sqlstate 'SWUND' then
        end;
    end loop;
end $$;

-- Locks the free keys that the jobs need, in the order that enqueue_many takes them. Returns the jobs that need none
-- or one of those. Of several edits of one key it returns the last, since the first to be retried shuts out the others.
create or replace function slotwise._lock_keys_for_retry(job_ids bigint[]) returns setof bigint
language plpgsql as $$
declare
    rivals record;
begin
    for rivals in
        select j.needed_key, j.kind, case
            when bool_or(j.needed_key is not null and (select k.on_conflict <> 'keep' from slotwise.key_use k where k.job_id = j.id))
            then array[max(j.id)] else array_agg(j.id) end as ids
        from slotwise._retryable_job j where j.id = any (job_ids)
        group by j.needed_key, j.kind order by j.needed_key collate "C", j.kind collate "C"
    loop
        if rivals.needed_key is null or slotwise._claim_key(rivals.kind, rivals.needed_key, rivals.ids[1]) = rivals.ids[1] then
            return query select unnest(rivals.ids);
        end if;
    end loop;
end $$;

-- Tells batches that these jobs are no longer in those states.
create or replace function slotwise._count_retries(job_ids bigint[], states slotwise.final_state[]) returns void
language plpgsql as $$
begin
    perform slotwise._count_ends(array_agg(id), state, null) from unnest(job_ids, states) as retried (id, state) group by state;
end $$;

-- Puts back those of the locked jobs that can run again, and returns them.
create or replace function slotwise._put_back(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    job record;
    item slotwise.deferred_item;
    items slotwise.deferred_item[] := '{}';
    retried bigint[] := '{}';
    uncounted slotwise.final_state[] := '{}'; -- the states of the last of those, which their batches do not know yet
    judged text; -- what the last job to be judged waits for
    can_run boolean;
begin
    -- A parent is older than its children, so each job is judged after those that it depends on were put back.
    for job in select * from slotwise._retryable_job j where j.id = any (job_ids) order by j.id loop
        if job.depends_on is not null then
            perform slotwise._lock_parents(job.depends_on), slotwise._check_jobs_are_as_seen(job.depends_on);
        end if;
        if job.depends_on is not null or job.after_batch is not null then
            -- Once for a run of jobs that wait alike, since a batch can be slow to add up.
            if row(job.depends_on, job.after_batch, job.run_if)::text is distinct from judged then
                if job.after_batch is not null and uncounted <> '{}' then
                    perform slotwise._count_retries(retried[cardinality(retried) - cardinality(uncounted) + 1 :], uncounted);
                    uncounted := '{}';
                end if;
                judged := row(job.depends_on, job.after_batch, job.run_if)::text;
                can_run := slotwise._obstacle_to_retry(job.id) is null;
            end if;
            continue when not can_run;
        end if;
        continue when job.needed_key is not null and slotwise._claim_key(job.kind, job.needed_key, job.id) <> job.id;

        update slotwise.history h set state = null, retry_at = now where h.ctid = job.ending;
        retried := retried || job.id;
        uncounted := uncounted || job.state;
        item := row(
            job.id, now, job.class, job.attempt, 0,
            case when job.attempt = 0 then slotwise._after(now, job.schedule_timeout) end,
            case when job.depends_on is null then 0 else slotwise._add_dependencies(job.depends_on, array[job.id], job.run_if = 'failed') end
                + (job.after_batch is not null)::int,
            job.queue);
        if job.needed_key is not null and job.unique_until = 'started' then
            -- The next job that asks for this key looks for the item.
            perform slotwise._admit(array[item]);
        else
            items := items || item;
        end if;
    end loop;

    insert into slotwise.retried_job as r select unnest(retried), 1 on conflict (job_id) do update set run = r.run + 1;
    perform slotwise._admit(items), slotwise._await_batches_again(retried),
        slotwise._count_retries(retried[cardinality(retried) - cardinality(uncounted) + 1 :], uncounted);
    return retried;
end $$;

-- Returns how many of the jobs could run again.
create or replace function slotwise._retry(job_ids bigint[]) returns bigint
language plpgsql as $$
declare
    retried bigint[];
    total bigint := 0;
begin
    perform slotwise._check_jobs_are_as_seen(job_ids);
    job_ids := slotwise._lock_ends(job_ids);
    job_ids := array(select slotwise._lock_keys_for_retry(job_ids));

    -- A waiter can be older than the members that stood in its way.
    loop
        retried := slotwise._put_back(job_ids);
        total := total + cardinality(retried);
        job_ids := array(select unnest(job_ids) except select unnest(retried));
        exit when retried = '{}' or not exists (select from slotwise.waiter w where w.job_id = any (job_ids));
    end loop;
    return total;
end $$;

create or replace function slotwise.retry(job_id bigint) returns boolean
language plpgsql security definer as $$
begin
    perform slotwise._check_job_exists(job_id);
    return slotwise._retry(array[job_id]) > 0;
end $$;

comment on function slotwise.retry is
    'Queues a failed, cancelled or expired job again. False for any other, or while it could not run: see explain_retry.';

create or replace function slotwise.retry_jobs(
    queue text = null, kind text = null, state text = null, tenant text = null, worker text = null, before bigint = null,
    max_count int = null, batch text = null, finished_after timestamptz = null, finished_before timestamptz = null
) returns bigint
language plpgsql security definer as $$
declare
    filter constant slotwise.job_filter := row(
        queue, kind, state, tenant, worker, before, max_count, batch, finished_after, finished_before);
begin
    return slotwise._retry(slotwise._find_jobs(filter, '{failed, cancelled, expired}'));
end $$;

comment on function slotwise.retry_jobs is
    'Retries every failed, cancelled or expired job that matches all the filters given and can run, parents first, and '
    'returns their number.';
