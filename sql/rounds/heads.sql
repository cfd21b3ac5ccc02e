-- Reads the heads of classes. A read starts where the last one ended, so it never walks over dead rows twice.

-- What placement looks at beside a job's shape, and the workers that its sticky key is bound to.
create or replace view slotwise._job_terms as
select j.id as job_id, j.class, j.priority, j.tenant, j.sticky_key, j.sticky_worker,
    j.sticky is not distinct from 'hard' as sticky_hard, coalesce(slotwise._micros(j.sticky_wait), 0) as sticky_wait,
    j.concurrency_key, coalesce(j.concurrency_limit, 1) as concurrency_limit, (j.parsed -> 'preemptible')::boolean as preemptible,
    coalesce((j.parsed -> 'sticky_homes')::int, 1) as sticky_homes,
    case when j.sticky_key is not null then (
        select b.worker || b.later_workers from slotwise.sticky_binding b
        where b.sticky_key = j.sticky_key
            and b.pool = coalesce((select q.pool from slotwise.queue q where q.name = j.queue), 'default'))
    end as homes
from slotwise.job j;

create or replace function slotwise._read_terms(job_ids bigint[]) returns setof slotwise._job_terms
language plpgsql stable security definer as $$
begin
    return query select * from slotwise._job_terms t where t.job_id = any (job_ids);
end $$;

-- The name of the worker that each of these jobs last failed, timed out or was lost on, by job. Of a gang's members the
-- first counts, since the others may only have followed it.
create or replace function slotwise._last_failed_on(job_ids bigint[]) returns jsonb
language plpgsql stable strict as $$
begin
    return (
        select jsonb_object_agg(job.id, last.worker) from unnest(job_ids) as job (id), lateral (
            select h.worker from slotwise.history h where h.job_id = job.id and h.outcome in ('failed', 'timed_out', 'lost')
            order by h.attempt desc, h.finished_at limit 1
        ) last
        where last.worker is not null);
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

-- `seen` without the items that other transactions have locked, filled up from later ones. Only taking a lock tells a
-- live one from one that has ended, and that writes, so it is the exception. A locked job that has held room stays
-- in, or the planner would take it as gone and give its room away.
create or replace function slotwise._unlocked_head(
    of_class uuid, seen bigint[], max_count int, out job_ids bigint[], out ready_at timestamptz[], out passed_over bigint
)
language plpgsql as $$
declare
    holders bigint[];
begin
    -- Its two stretches can overlap if items commit between them.
    select coalesce(array_agg(i.job_id order by i.job_id), '{}'), coalesce(array_agg(i.ready_at order by i.job_id), '{}')
    into job_ids, ready_at
    from (select distinct * from slotwise._free_items(of_class, seen[1], max_count)) i;
    select min(id), array_agg(id) filter (where slotwise._has_held_room(id)) into passed_over, holders
    from (select unnest(seen) except select unnest(job_ids)) left_out (id);
    if holders is not null then
        select coalesce(array_agg(i.job_id order by i.job_id), '{}'), coalesce(array_agg(i.ready_at order by i.job_id), '{}')
        into job_ids, ready_at
        from (
            select i.job_id, i.ready_at from slotwise.queue_item i
            where i.class = of_class and i.job_id = any (job_ids || holders) order by i.job_id limit max_count
        ) i;
    end if;
end $$;

-- One row for each class asked for, in order. With `skip_locked`, `passed_over` is the first item that
-- another transaction has locked: no event will tell if that transaction rolls back. Being one statement, it
-- describes a class by a job that is in it, whatever update_job does meanwhile.
-- A head that was filled up past locked items may have other retries, so all its jobs are then asked where they failed.
create or replace function slotwise._read_heads(
    classes uuid[], from_jobs bigint[], counts int[], with_terms boolean, with_shapes boolean[], skip_locked boolean
) returns table (
    job_ids bigint[], ready_at timestamptz[], passed_over bigint, terms json, homes text[], shape jsonb, failed_on jsonb
)
language plpgsql security definer as $$
begin
    return query
    select coalesce(free.job_ids, head.job_ids), coalesce(free.ready_at, head.ready_at), free.passed_over, to_json(t), t.homes,
        case when w.with_shape then (select s.shape from slotwise._job_shape s where s.job_id = head.job_ids[1]) end,
        slotwise._last_failed_on(case when free.passed_over is null then head.retries else free.job_ids end)
    from unnest(classes, from_jobs, counts, with_shapes) with ordinality as w (class, first, count, with_shape, n)
        cross join lateral (
            select array_agg(i.job_id) as job_ids, array_agg(i.ready_at) as ready_at, bool_or(i.touched) as maybe_locked,
                array_agg(i.job_id) filter (where i.attempts > 0) as retries
            from (
                select i.job_id, i.ready_at, i.attempts, not i.xmax = '0' as touched from slotwise.queue_item i
                where i.class = w.class and i.job_id >= w.first
                    and (i.expires_at is null or i.expires_at > statement_timestamp())
                order by i.job_id limit w.count
            ) i
        ) head
        left join lateral (
            select * from slotwise._unlocked_head(w.class, head.job_ids, w.count) where skip_locked and head.maybe_locked offset 0
        ) free on true
        left join lateral (select * from slotwise._job_terms t where with_terms and t.job_id = head.job_ids[1] offset 0) t on true
    order by w.n;
end $$;
