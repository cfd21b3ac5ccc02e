-- Removes finished jobs, with their history, records, dependencies, places in batches and unique keys.

-- Jobs that finish together mostly have consecutive ids, and to scan a range costs a fifth of a probe for each.
create or replace function slotwise._id_ranges(job_ids bigint[]) returns int8multirange
language plpgsql immutable as $$
begin
    return (select coalesce(range_agg(int8range(id, id + 1)), '{}') from (select unnest(job_ids)) as listed (id));
end $$;

create or replace function slotwise._jobs_within(ids int8multirange)
returns table (stored_at tid, payload jsonb, metadata jsonb, depends_on bigint[])
language sql stable as $$
    select j.* from unnest(ids) range, lateral (
        select j.ctid, j.payload, j.metadata, j.depends_on from slotwise.job j
        where j.id >= lower(range) and j.id < upper(range) offset 0
    ) j
$$;

create or replace function slotwise._history_within(ids int8multirange)
returns table (stored_at tid, job_id bigint, state slotwise.final_state, finished_at timestamptz, result jsonb, error text)
language sql stable as $$
    select h.* from unnest(ids) range, lateral (
        select h.ctid, h.job_id, h.state, h.finished_at, h.result, h.error from slotwise.history h
        where h.job_id >= lower(range) and h.job_id < upper(range) offset 0
    ) h
$$;

-- A retry locks the job's end, and a new dependant the job itself.
create or replace function slotwise._lock_for_removal(ids int8multirange, were_completed boolean) returns bigint[]
language plpgsql as $$
begin
    if not were_completed then
        ids := slotwise._id_ranges(array(
            select h.job_id from unnest(ids) range, lateral (
                select h.job_id from slotwise.history h
                where h.job_id >= lower(range) and h.job_id < upper(range) and h.state is not null for update skip locked
            ) h));
    end if;
    return array(
        select j.id from unnest(ids) range, lateral (
            select j.id from slotwise.job j where j.id >= lower(range) and j.id < upper(range) for update skip locked
        ) j);
end $$;

create or replace function slotwise._history_bytes(result jsonb, error text) returns int
language sql stable as $$
    select coalesce(pg_column_size(result), 0) + coalesce(pg_column_size(error), 0)
$$;

-- Removes a step's worth of the attempts of a locked job, and leaves its end.
create or replace function slotwise._trim_history(job bigint, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    with page as (
        select h.ctid, slotwise._history_bytes(h.result, h.error) as bytes from slotwise.history h
        where h.job_id = job and h.state is null limit max_rows
    ), trimmed as (
        delete from slotwise.history h where h.ctid = any (array(
            select p.ctid from (select p.ctid, sum(p.bytes) over (order by p.ctid) - p.bytes as before from page p) p
            where p.before < max_bytes))
        returning slotwise._history_bytes(h.result, h.error) as bytes
    )
    select count(*), coalesce(sum(bytes), 0) into step.rows, step.bytes from trimmed;
    return step;
end $$;

-- `ids` has the same jobs.
create or replace function slotwise._delete_jobs(job_ids bigint[], ids int8multirange) returns void
language plpgsql as $$
begin
    if exists (select from slotwise.batch_member) then
        perform slotwise._remove_members(job_ids);
    end if;
    if exists (select from slotwise.waiter) then
        delete from slotwise.waiter w where w.job_id = any (job_ids);
    end if;
    delete from slotwise.history where ctid = any (array(select stored_at from slotwise._history_within(ids)));
    if exists (select from slotwise.retried_job) then
        delete from slotwise.retried_job r where r.job_id = any (job_ids);
    end if;
    with removed as (
        delete from slotwise.job j where j.ctid = any (array(select stored_at from slotwise._jobs_within(ids)))
        returning j.id, j.kind, j.unique_key
    ), uses as (
        delete from slotwise.key_use k where k.job_id = any (array(select r.id from removed r where r.unique_key is not null))
    )
    delete from slotwise.unique_key where ctid = any (array(
        select k.ctid from removed r, lateral (
            select k.ctid from slotwise.unique_key k where (k.kind, k.key, k.job_id) = (r.kind, r.unique_key, r.id)
            for update skip locked
        ) k
        where r.unique_key is not null));
end $$;

-- How many of the first of these jobs fit in a step, which is one at least, and which of those finished by `cutoff`.
-- Sizes are as stored, and no large value is read for them.
create or replace function slotwise._fit_in_step(
    job_ids bigint[], were_completed boolean, cutoff timestamptz, max_rows int, max_bytes int,
    out jobs int, out rows bigint, out bytes bigint, out due bigint[], out due_ids int8multirange
)
language plpgsql as $$
begin
    jobs := least(cardinality(job_ids), max_rows);
    loop
        due_ids := slotwise._id_ranges(job_ids[: jobs]);
        select greatest(ended.rows, jobs) + coalesce(stored.parents, 0), coalesce(ended.bytes + stored.bytes, 0),
            coalesce(ended.due, '{}')
        into rows, bytes, due
        from (
            select count(*) as rows, sum(slotwise._history_bytes(h.result, h.error)) as bytes,
                -- A job that was retried has no such row, or a later one that is in another list.
                array_agg(h.job_id) filter (where (h.state = 'completed') = were_completed and h.finished_at <= cutoff) as due
            from (select * from slotwise._history_within(due_ids) limit case when jobs > 1 then max_rows + 1 end) h
        ) ended, (
            select sum(pg_column_size(j.payload) + coalesce(pg_column_size(j.metadata), 0) + coalesce(pg_column_size(j.depends_on), 0)),
                sum(least(coalesce(cardinality(j.depends_on), 0), max_rows)) filter (where not were_completed)
            from slotwise._jobs_within(due_ids) j
        ) as stored (bytes, parents);
        exit when jobs <= 1 or rows <= max_rows and bytes <= max_bytes;
        jobs := greatest(least(jobs / 2, jobs::bigint * max_rows / rows, jobs::bigint * max_bytes / greatest(bytes, 1)), 1);
    end loop;
    if cardinality(due) < jobs then
        due_ids := slotwise._id_ranges(due);
    end if;
end $$;

-- Removes as many as fit in a step of those jobs that finished by `cutoff`. Those that are `unreached` come next.
-- One that a child or waiter needs is `needed`. One that is locked, or whose end a meter or a daemon's record awaits, is `kept`.
create or replace function slotwise._remove_jobs(
    job_ids bigint[], were_completed boolean, cutoff timestamptz, max_rows int, max_bytes int,
    out rows bigint, out bytes bigint, out removed bigint, out unreached bigint[], out needed bigint[], out kept bigint[]
)
language plpgsql as $$
declare
    step constant record := slotwise._fit_in_step(job_ids, were_completed, cutoff, max_rows, max_bytes);
    removable bigint[];
    metered bigint[];
    parents record;
    members record;
    records record;
    trimmed slotwise.sweep_work;
begin
    rows := step.rows;
    bytes := step.bytes;
    needed := '{}';
    unreached := job_ids[step.jobs + 1 :];

    removable := slotwise._lock_for_removal(step.due_ids, were_completed);
    metered := array(
        select m.job_id from unnest(step.due_ids) ids,
            lateral (select m.job_id from slotwise.meter m where m.job_id >= lower(ids) and m.job_id < upper(ids) offset 0) m);
    if metered <> '{}' then
        removable := array(select unnest(removable) except select unnest(metered));
    end if;
    if exists (select from slotwise.daemon_run) then
        removable := array(
            select j.id from slotwise.job j
            where j.id = any (removable) and (j.daemon is null or (
                select true from slotwise.history h, lateral (
                    select from slotwise.daemon_run r
                    where (r.worker_name, r.daemon, r.job_id) = (h.worker, j.daemon, j.id) and r.assignment is not null offset 0
                ) unrecorded
                where h.job_id = j.id limit 1) is null));
    end if;
    if exists (select from slotwise.dependency) then
        select * into parents from slotwise._release_parents(removable, max_rows);
        rows := greatest(rows, parents.rows);
        needed := parents.needed;
        unreached := parents.undecided || unreached;
        removable := array(select unnest(removable) except select unnest(parents.needed || parents.undecided));
    end if;
    if exists (select from slotwise.batch_member) then
        select * into members from slotwise._release_members(removable, max_rows);
        rows := greatest(rows, members.rows);
        needed := needed || members.needed;
        unreached := members.undecided || unreached;
        removable := array(select unnest(removable) except select unnest(members.needed || members.undecided || members.locked));
        if needed <> '{}' and not were_completed then
            perform slotwise._break_circles(needed);
        end if;
    end if;
    if slotwise._may_have_records(removable) then
        select * into records from slotwise._remove_records(removable, max_rows, max_bytes);
        rows := rows + records.rows;
        bytes := bytes + records.bytes;
        unreached := records.unfinished || unreached;
        removable := array(select unnest(removable) except select unnest(records.unfinished));
    end if;
    -- Only a job that is alone in its step can be too large for it.
    if cardinality(removable) = 1 and (rows > max_rows or bytes > max_bytes) then
        trimmed := slotwise._trim_history(removable[1], max_rows, max_bytes);
        if trimmed.rows > 0 then
            bytes := trimmed.bytes;
            unreached := removable || unreached;
            removable := '{}';
        end if;
    end if;

    if not were_completed then
        perform slotwise._leave_parents(removable, max_rows);
    end if;
    perform slotwise._delete_jobs(
        removable, case when removable = step.due then step.due_ids else slotwise._id_ranges(removable) end);
    removed := cardinality(removable);
    kept := '{}';
    if removed < cardinality(step.due) then
        kept := array(select unnest(step.due) except select unnest(removable || unreached || needed));
    end if;
end $$;
