-- Reads the heads of classes. A read starts where the last one ended, so it never walks over dead rows twice.

-- Every class that has queue items, and its first job, by one index probe each.
create or replace function slotwise._list_classes() returns table (class uuid, first_job bigint)
language plpgsql stable security definer as $$
begin
    return query
    with recursive head as (
        (select i.class, i.job_id from slotwise.queue_item i order by i.class, i.job_id limit 1)
        union all
        select next.* from head, lateral (
            select i.class, i.job_id from slotwise.queue_item i where i.class > head.class order by i.class, i.job_id limit 1
        ) next
    )
    select * from head;
end $$;

create or replace function slotwise._describe_class(job_id bigint) returns jsonb
language plpgsql stable as $$
begin
    return (
        select jsonb_strip_nulls(jsonb_build_object(
            'home', case when j.sticky_key is not null then (
                select b.worker from slotwise.sticky_binding b
                where b.sticky_key = j.sticky_key
                    and b.pool = coalesce((select q.pool from slotwise.queue q where q.name = j.queue), 'default')) end,
            'spec', jsonb_build_object(
                'shape', (select s.shape from slotwise._job_shape s where s.job_id = j.id),
                'priority', j.priority, 'tenant', j.tenant, 'sticky_key', j.sticky_key, 'sticky_worker', j.sticky_worker,
                'sticky_hard', j.sticky is not distinct from 'hard', 'sticky_wait', coalesce(slotwise._micros(j.sticky_wait), 0),
                'concurrency_key', j.concurrency_key, 'concurrency_limit', coalesce(j.concurrency_limit, 1))))
        from slotwise.job j where j.id = _describe_class.job_id);
end $$;

-- Locks up to `max_count` of the first `max_seen` items from `first` on, and passes over those that are locked.
create or replace function slotwise._lock_items(of_class uuid, first bigint, max_seen int, max_count int)
returns table (job_id bigint, ready_at timestamptz)
language sql as $$
    select seen.job_id, seen.ready_at
    from (
        select i.ctid, i.job_id, i.ready_at from slotwise.queue_item i
        where i.class = of_class and i.job_id >= first and (i.expires_at is null or i.expires_at > statement_timestamp())
        order by i.job_id limit max_seen
    ) seen, lateral (select from slotwise.queue_item i where i.ctid = seen.ctid for update skip locked) free
    limit max_count
$$;

-- The first items that no other transaction has locked. One that cancels a large batch locks too many to walk over in
-- every round, so after a stretch of them this goes on near the end of the class. Items in between come later.
create or replace function slotwise._free_items(of_class uuid, first bigint, max_count int)
returns table (job_id bigint, ready_at timestamptz)
language plpgsql as $$
declare
    max_seen constant int := max_count + 2000;
    missing int;
    last_seen bigint;
begin
    return query select * from slotwise._lock_items(of_class, first, max_seen, max_count);
    get diagnostics missing = row_count;
    missing := max_count - missing;
    if missing > 0 then
        last_seen := (
            select i.job_id from slotwise.queue_item i
            where i.class = of_class and i.job_id >= first and (i.expires_at is null or i.expires_at > statement_timestamp())
            order by i.job_id offset max_seen - 1 limit 1);
    end if;
    if last_seen is not null then
        first := greatest(last_seen + 1, (
            select i.job_id from slotwise.queue_item i where i.class = of_class order by i.job_id desc offset max_seen - 1 limit 1));
        return query select * from slotwise._lock_items(of_class, first, max_seen, missing);
    end if;
end $$;

-- One row for each class asked for, in order. With `skip_locked`, `passed_over` is the first item left out because
-- another transaction has locked it: no event will tell if that transaction rolls back.
create or replace function slotwise._read_classes(
    classes uuid[], from_jobs bigint[], counts int[], describe boolean, skip_locked boolean
) returns table (job_ids bigint[], ready_at timestamptz[], passed_over bigint, description jsonb)
language plpgsql security definer as $$
declare
    wanted record;
    seen bigint[];
    maybe_locked boolean;
begin
    for wanted in select * from unnest(classes, from_jobs, counts) as w (class, first, count) loop
        select array_agg(i.job_id), array_agg(i.ready_at), bool_or(i.touched) into job_ids, ready_at, maybe_locked
        from (
            select i.job_id, i.ready_at, not i.xmax = '0' as touched from slotwise.queue_item i
            where i.class = wanted.class and i.job_id >= wanted.first
                and (i.expires_at is null or i.expires_at > statement_timestamp())
            order by i.job_id limit wanted.count
        ) i;

        -- Only taking a lock tells a live one from one that has ended, and that writes, so it is the exception.
        passed_over := null;
        if skip_locked and maybe_locked then
            seen := job_ids;
            -- Its two stretches can overlap if items commit between them.
            select array_agg(i.job_id order by i.job_id), array_agg(i.ready_at order by i.job_id) into job_ids, ready_at
            from (select distinct * from slotwise._free_items(wanted.class, wanted.first, wanted.count)) i;
            select min(id) into passed_over from (select unnest(seen) except select unnest(job_ids)) left_out (id);
        end if;

        description := null;
        if describe and job_ids is not null then
            -- Looked up again, since update_job may just have moved the first job to another class.
            select slotwise._describe_class(head.job_id) into description
            from (
                select i.job_id from slotwise.queue_item i where i.class = wanted.class and i.job_id >= job_ids[1]
                order by i.job_id limit 1
            ) head;
        end if;
        return next;
    end loop;
end $$;
