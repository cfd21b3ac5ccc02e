-- The one place that opens attempts. The caller holds the lock on their numbers, so those rise in commit order.

-- Opens an attempt for each job, and the `prepared` ones of gangs and daemons. A job whose queue item has gone, has
-- changed its class or is locked, is left out. Returns the number of the first job's assignment if none was.
--
-- Each of the `classes` has its first and last job, and is `gapless` if `job_ids` has every id from one to the other.
-- `job_ids` ascend. For each, `places` has its place in the plan from 0, `job_classes` a position in `classes`, and
-- `job_workers` one in `workers`. `devices` is an object by job.
create or replace function slotwise._open_attempts(
    pool_name text, now timestamptz, workers uuid[], classes uuid[], first_jobs bigint[], last_jobs bigint[], gapless boolean[],
    job_ids bigint[], places int[], job_classes int[], job_workers int[], devices jsonb, prepared slotwise.assignment[]
) returns bigint
-- An item can be locked in the instant between the look at it and its deletion. The round then starts over.
language plpgsql set lock_timeout = '50ms' as $$
declare
    first_number constant bigint := nextval('slotwise.assignment_id');
    lowest_number constant bigint := coalesce((prepared[1]).id, first_number);
    families uuid[]; -- where each begins, in order
    queues text[]; -- by family, like the next
    deadlines timestamptz[];
    opened bigint;
    any_has_resources boolean;
begin
    if cardinality(job_ids) > 1 then
        perform setval('slotwise.assignment_id', first_number + cardinality(job_ids) - 1);
    end if;
    -- Read from a job that is still in the family, since update_job may have changed the plan's first.
    select array_agg(slotwise._family_start(f.classes[1])), array_agg(j.queue), array_agg(slotwise._after(now, j.timeout)),
        bool_or(j.resources is not null)
    into families, queues, deadlines, any_has_resources
    from (
        select array_agg(class) as classes, array_agg(first_job) as first_jobs
        from (select unnest(classes), unnest(first_jobs)) as c (class, first_job)
        group by slotwise._family_of(class) order by slotwise._family_of(class)
    ) f left join lateral (
        select j.queue, j.timeout, j.resources from slotwise.job j where j.id = (
            select item.job_id from (select unnest(f.classes), unnest(f.first_jobs)) as c (class, first_job), lateral (
                select i.job_id from slotwise.queue_item i where i.class = c.class and i.job_id >= c.first_job
                order by i.job_id limit 1
            ) item limit 1)
        offset 0
    ) j on true;

    -- One range scan for each class, and no lock before the deletion, are much quicker than a probe and a lock for
    -- each job. width_bucket is a binary search, over a copy that it need not unpack for each row.
    with taken as (
        delete from slotwise.queue_item where ctid = any (array(
            select item.ctid
            from (select unnest(classes), unnest(first_jobs), unnest(last_jobs), unnest(gapless), generate_series(1, cardinality(classes)))
                as c (class, first_job, last_job, gapless, position), lateral (
                select i.ctid from slotwise.queue_item i
                where i.class = c.class and i.job_id between c.first_job and c.last_job
                    and (c.gapless or i.job_id in (select unnest(job_ids))
                        and job_classes[width_bucket(i.job_id, (select job_ids || '{}'::bigint[]))] = c.position)
                    and (i.expires_at is null or i.expires_at > now)
                    and (i.xmax = '0'
                        or exists (select from slotwise.queue_item l where l.ctid = i.ctid for update skip locked))
                offset 0
            ) item
            where queues[width_bucket(c.class, (select families || '{}'::uuid[]))] is not null))
        returning job_id, attempts, failures, width_bucket(job_id, (select job_ids || '{}'::bigint[])) as n,
            width_bucket(class, (select families || '{}'::uuid[])) as family
    )
    insert into slotwise.assignment
    select first_number + places[n], job_id, now, workers[job_workers[n]], attempts + 1, failures, 0, false, false,
        queues[family], deadlines[family], case when devices is not null then devices -> job_id::text end
    from taken
    union all
    select * from unnest(prepared);
    get diagnostics opened = row_count;
    if devices is not null or cardinality(prepared) > 0 then
        perform slotwise._record_shares(workers, lowest_number);
    end if;
    if any_has_resources or cardinality(prepared) > 0 then
        perform slotwise._start_meters(pool_name, workers, lowest_number);
    end if;

    insert into slotwise.event (topic, subject, pool, ids)
    select 'assigned', planned, pool_name, array[lowest_number, last.id]
    from unnest(workers) planned, lateral (
        select a.id from slotwise.assignment a where a.worker = planned and a.id >= lowest_number order by a.id desc limit 1
    ) last;
    return case when opened = cardinality(job_ids) + cardinality(prepared) then first_number end;
end $$;
