-- Writes new jobs. Nothing here writes a row that another enqueue also writes.

-- Stores jobs that differ from a validated `job` only in what the arrays say. The ids ascend. `batches` and
-- `after_batches` each have a name for every job, or one name or null for them all. The arrays after those are null, or
-- have an entry for every job. `amounts` are the parsed `resources`.
create or replace function slotwise._store_jobs(
    job slotwise.job, ids bigint[], payloads jsonb[], metadatas jsonb[], batches text[], after_batches text[], run_if text,
    unique_keys text[] = null, concurrency_keys text[] = null, sticky_keys text[] = null, tenants text[] = null,
    priorities int[] = null, run_ats timestamptz[] = null, resources jsonb[] = null, amounts jsonb[] = null
) returns void
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    classes uuid[];
    expires_at timestamptz;
    parents_left int := 0;
begin
    -- Until a restore has built this key, it may still load jobs with the same ids.
    if to_regclass('slotwise.job_pkey') is null then
        perform slotwise._check_restore_has_ended();
    end if;
    if num_nonnulls(concurrency_keys, sticky_keys, tenants, priorities, amounts) > 0 then
        classes := slotwise._classes_of(job, concurrency_keys, sticky_keys, tenants, priorities, amounts);
    end if;
    insert into slotwise.job
    select new.id, now(), coalesce(new.run_at, job.run_at), coalesce(new.class, job.class), coalesce(new.priority, job.priority),
        job.max_attempts, job.queue, job.kind, coalesce(new.payload, '{}'), new.metadata, job.requires, job.prefers, job.slots,
        coalesce(new.resources, job.resources), coalesce(jsonb_set(job.parsed, '{resources}', new.amounts), job.parsed),
        coalesce(new.sticky_key, job.sticky_key), job.sticky_worker, job.sticky, job.sticky_wait, job.retry_delay,
        job.retry_max_delay, job.timeout, job.schedule_timeout, coalesce(new.unique_key, job.unique_key), job.unique_until,
        coalesce(new.concurrency_key, job.concurrency_key), job.concurrency_limit, coalesce(new.tenant, job.tenant),
        job.depends_on, job.gang, job.gang_spread, job.daemon
    from (
        select unnest(ids), unnest(run_ats), unnest(classes), unnest(priorities), unnest(payloads), unnest(metadatas),
            unnest(resources), unnest(amounts), unnest(sticky_keys), unnest(unique_keys), unnest(concurrency_keys), unnest(tenants)
    ) as new (id, run_at, class, priority, payload, metadata, resources, amounts, sticky_key, unique_key, concurrency_key, tenant);

    if job.depends_on is not null then
        parents_left := slotwise._add_dependencies(job.depends_on, ids, must_judge => run_if = 'failed');
    end if;
    if batches[1] is not null then
        perform slotwise._add_members(ids, batches);
    end if;
    if after_batches[1] is not null or run_if <> 'completed' then
        perform slotwise._add_waiters(ids, after_batches, run_if);
        parents_left := parents_left + (after_batches[1] is not null)::int;
    end if;

    if run_ats is null and job.run_at <= now and parents_left = 0 then
        expires_at := slotwise._after(job.run_at, job.schedule_timeout);
        if classes is null then
            insert into slotwise.queue_item select unnest(ids), now, job.class, 0, 0, expires_at;
            perform slotwise._publish('class', subject => job.class, number => ids[1]);
        else
            insert into slotwise.queue_item select unnest(ids), now, unnest(classes), 0, 0, expires_at;
            perform slotwise._publish_items(classes, ids), slotwise._wake_schedulers();
        end if;
    else
        perform slotwise._admit(array(
            select row(
                id, case when parents_left = 0 then greatest(due, now) else due end, coalesce(class, job.class), 0, 0,
                slotwise._after(due, job.schedule_timeout), parents_left, job.queue)::slotwise.deferred_item
            from (select unnest(ids), unnest(run_ats), unnest(classes)) as new (id, run_at, class),
                lateral (select coalesce(run_at, job.run_at)) as own (due)));
    end if;
end $$;

create or replace function slotwise._classes_of(
    job slotwise.job, concurrency_keys text[], sticky_keys text[], tenants text[], priorities int[], amounts jsonb[]
) returns uuid[]
language plpgsql stable as $$
declare
    base constant text := slotwise._family_base(job);
begin
    return array(
        select slotwise._class_of(base, own.amounts, own.priority, own.tenant, own.keys)
        from (
            select coalesce(new.amounts, job.parsed -> 'resources'), coalesce(new.priority, job.priority), coalesce(new.tenant, job.tenant),
                slotwise._class_keys(coalesce(new.sticky_key, job.sticky_key), job.sticky_worker, job.sticky, job.sticky_wait,
                    coalesce(new.concurrency_key, job.concurrency_key), job.concurrency_limit)
            from (select unnest(amounts), unnest(priorities), unnest(tenants), unnest(sticky_keys), unnest(concurrency_keys))
                as new (amounts, priority, tenant, sticky_key, concurrency_key)
            offset 0
        ) as own (amounts, priority, tenant, keys));
end $$;
