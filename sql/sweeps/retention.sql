-- Removes finished jobs once their queue's retention has passed.

-- Removes those of the jobs that finished by `cutoff`, and returns how many. One that is locked, or whose end
-- a dependant or a daemon may still need, is looked at again later.
create or replace function slotwise._remove_jobs(queue_name text, were_completed boolean, job_ids bigint[], cutoff timestamptz)
returns bigint
language plpgsql as $$
declare
    removable bigint[];
    kept bigint[];
begin
    -- A job that was retried has no such row, or a later one that another batch lists.
    job_ids := array(
        select h.job_id from slotwise.history h
        where h.job_id = any (job_ids) and (h.state = 'completed') = were_completed and h.finished_at <= cutoff);
    removable := slotwise._lock_for_removal(job_ids, were_completed);
    if exists (select from slotwise.dependency) then
        removable := array(
            select id from unnest(removable) id
            where not exists (
                select from slotwise.dependency d
                where d.parent = id and slotwise._final_state(d.child) is null
                    and (select true from slotwise.job j where j.id = d.child)
                offset 0));
        delete from slotwise.dependency d where d.parent = any (removable);
    end if;
    if exists (select from slotwise.daemon_run) then
        removable := array(
            select unnest(removable) except select r.job_id from slotwise.daemon_run r where r.assignment is not null);
    end if;

    delete from slotwise.history h where h.job_id = any (removable);
    with removed as (
        delete from slotwise.job j where j.id = any (removable) returning j.id, j.kind, j.unique_key
    )
    delete from slotwise.unique_key where ctid = any (array(
        select k.ctid from removed r, lateral (
            select k.ctid from slotwise.unique_key k where (k.kind, k.key, k.job_id) = (r.kind, r.unique_key, r.id)
            for update skip locked
        ) k
        where r.unique_key is not null));

    if cardinality(removable) < cardinality(job_ids) then
        kept := array(select unnest(job_ids) except select unnest(removable));
        insert into slotwise.finished_batch
        select queue_name, were_completed, cutoff + interval '5 seconds', kept[first : first + 4999]
        from generate_series(1, cardinality(kept), 5000) first;
    end if;
    return cardinality(removable);
end $$;

-- A retry locks the job's end, and a new dependant the job itself.
create or replace function slotwise._lock_for_removal(job_ids bigint[], were_completed boolean) returns bigint[]
language plpgsql as $$
begin
    if not were_completed then
        job_ids := array(
            select h.job_id from slotwise.history h where h.job_id = any (job_ids) and h.state is not null
            for update skip locked);
    end if;
    return array(select j.id from slotwise.job j where j.id = any (job_ids) for update skip locked);
end $$;

create or replace function slotwise._sweep_retention() returns bigint
language plpgsql as $$
declare
    rule record;
    batch record;
    job_ids bigint[];
    looked_at bigint := 0;
    removed bigint := 0;
begin
    for rule in
        select named.queue, kind.completed, statement_timestamp() - make_interval(secs => slotwise._seconds(
            case when kind.completed then coalesce(q.retention, d.retention)
                else coalesce(q.failed_retention, d.failed_retention) end)) as cutoff
        from slotwise._queue_with_history named
            left join lateral (select * from slotwise.queue q where q.name = named.queue offset 0) q on true,
            slotwise._queue_defaults d, (values (true), (false)) as kind (completed)
        -- So that one busy queue cannot keep the others waiting.
        order by random()
    loop
        job_ids := '{}';
        for batch in
            select b.ctid, b.job_ids from slotwise.finished_batch b
            where (b.queue, b.completed) = (rule.queue, rule.completed) and b.finished_at <= rule.cutoff
            order by b.finished_at
        loop
            delete from slotwise.finished_batch b where b.ctid = batch.ctid;
            job_ids := job_ids || batch.job_ids;
            exit when looked_at + cardinality(job_ids) >= 10000;
        end loop;
        continue when job_ids = '{}';

        removed := removed + slotwise._remove_jobs(rule.queue, rule.completed, job_ids, rule.cutoff);
        looked_at := looked_at + cardinality(job_ids);
        if looked_at >= 10000 then
            -- More may be due, even if all of these had to stay.
            return greatest(removed, 1);
        end if;
    end loop;
    return removed;
end $$;
