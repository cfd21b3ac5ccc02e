-- Why queued jobs wait, as the planner has judged it.

-- The verdict on a job's class or, failing that, on its family. Where a family's amounts vary, the planner has judged the
-- least and the most, and a job lacks more or less by as much as it differs. The most counts if the job then lacks anything.
-- A verdict on its quota leaves out the amount, and the job's own is added. Readers of views may not call _family_end and _family_start.
create or replace view slotwise._job_verdict as
select j.id as job_id, v.* from slotwise.job j, lateral (
    select v.reason, v.obstacle, v.worker, coalesce(own.shortfall, v.shortfall) as shortfall,
        case when own.differs and v.detail like 'needs %' and v.reason <> 'labels' then 'a job of nearly its size ' else '' end
            || v.detail || coalesce(case when v.reason = 'quota' then '; the job needs ' || own.needs end, '') as detail
    from left(j.class::text, 16) family,
        unnest(array[j.class::text, family || 'ff-ffff-ffffffffffff', family || '00-0000-000000000000']::uuid[])
            with ordinality as key (class, n),
        lateral (select * from slotwise.verdict v where v.class = key.class offset 0) v
        left join lateral (
            select coalesce(jsonb_object_agg(name, trim_scale(lacking)) filter (where lacking > 0), '{}') as shortfall,
                bool_or(difference <> 0) as differs,
                string_agg(name || ' ' || (j.resources ->> resource), ', ' order by name)
                    filter (where lacking > 0 and v.amounts ? name) as needs
            from jsonb_object_keys(v.shortfall || v.amounts) name,
                regexp_replace(name, '^resource\.(?=(resource\.)*(slots|members)$)', '') resource,
                coalesce((j.parsed -> 'resources' ->> resource)::numeric / 1000 - (v.amounts -> name)::numeric, 0) difference,
                lateral (select (v.shortfall -> name)::numeric + difference) as job (lacking)
        ) own on v.amounts is not null
    where key.n <> 2 or own.shortfall <> '{}'
    order by key.n limit 1
) v;

-- Why a job would wait, if it is queued.
create or replace view slotwise._waiting_reason as
select j.id as job_id, coalesce(q.pool, 'default') as pool,
    case when q.paused then 'paused' when not alive then 'no_scheduler' else coalesce(v.reason, 'pending') end as reason,
    case
        when q.paused then format('queue %s is paused; resume it with resume_queue', j.queue)
        when not alive then 'no scheduler is running; start one with: slotwise scheduler'
        when j.queue in (select name from slotwise._queue_in_two_pools) then
            format('queue %s has moved, and waits for its jobs that still run in another pool', j.queue)
        else coalesce(v.detail, 'no round has judged it yet')
    end as detail,
    case when alive and q.paused is not true then v.shortfall end as shortfall,
    case when alive and q.paused is not true then v.obstacle end as obstacle, v.worker
from slotwise.job j
    left join lateral (select * from slotwise.queue q where q.name = j.queue offset 0) q on true
    left join lateral (select * from slotwise._job_verdict v where v.job_id = j.id and v.reason <> 'paused' offset 0) v on true
    cross join (select exists (select from slotwise.schedulers where alive)) as scheduler (alive);
