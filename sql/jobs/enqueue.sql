-- Enqueueing. Nothing here writes a row that another enqueue also writes, but for a shared unique key.

-- Stores jobs that differ from a validated `job` only in id, payload and metadata. The ids ascend.
create or replace function slotwise._store_jobs(job slotwise.job, ids bigint[], payloads jsonb[], metadatas jsonb[])
returns void
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    expires_at timestamptz;
    parents_left int := 0;
begin
    insert into slotwise.job
    select new.id, now(), job.run_at, job.class, job.priority, job.max_attempts, job.queue, job.kind,
        coalesce(new.payload, '{}'), new.metadata, job.requires, job.prefers, job.slots, job.resources, job.parsed,
        job.sticky_key, job.sticky_worker, job.sticky, job.sticky_wait, job.retry_delay, job.retry_max_delay, job.timeout,
        job.schedule_timeout, job.unique_key, job.unique_until, job.concurrency_key, job.concurrency_limit, job.tenant,
        job.depends_on, job.gang, job.gang_spread
    from (select unnest(ids), unnest(payloads), unnest(metadatas)) as new (id, payload, metadata);

    if job.schedule_timeout is not null then
        expires_at := slotwise._after(job.run_at, job.schedule_timeout);
    end if;
    if job.depends_on is not null then
        parents_left := slotwise._add_dependencies(job.depends_on, ids);
    end if;

    if job.run_at > now or parents_left > 0 then
        insert into slotwise.deferred_item
        select unnest(ids), job.run_at, job.class, 0, 0, expires_at, parents_left, job.queue;
    else
        insert into slotwise.queue_item select unnest(ids), now, job.class, 0, 0, expires_at;
        perform slotwise._publish('class', subject => job.class, number => ids[1]);
    end if;
end $$;

create or replace function slotwise.enqueue(
    kind text,
    payload jsonb = '{}',
    queue text = 'default',
    priority int = 0,
    run_at timestamptz = null,
    requires text = null,
    prefers jsonb = null,
    slots int = 1,
    resources jsonb = null,
    sticky_key text = null,
    sticky_worker text = null,
    sticky text = 'soft',
    sticky_wait interval = '0',
    max_attempts int = 20,
    retry_delay interval = '2 seconds',
    retry_max_delay interval = '1 hour',
    timeout interval = null,
    schedule_timeout interval = null,
    unique_key text = null,
    unique_until text = 'finished',
    concurrency_key text = null,
    concurrency_limit int = 1,
    tenant text = null,
    metadata jsonb = null,
    depends_on bigint[] = null,
    gang int = null,
    gang_spread boolean = false,
    delay interval = null
) returns bigint
language plpgsql security definer as $$
declare
    job slotwise.job := slotwise._validated(slotwise._without_defaults(row(
        null, null, run_at, null, priority, max_attempts, queue, kind, null, null, requires, prefers, slots, resources, null,
        sticky_key, sticky_worker, sticky, sticky_wait, retry_delay, retry_max_delay, timeout, schedule_timeout, unique_key,
        unique_until, concurrency_key, concurrency_limit, tenant, depends_on, gang, gang_spread, null
    )::slotwise.job), delay);
    id constant bigint := nextval('slotwise.job_id');
    holder bigint;
begin
    if greatest(octet_length(payload::text), octet_length(metadata::text)) > 16 * 1024 * 1024 then
        perform slotwise._check_size('payload', octet_length(payload::text)),
            slotwise._check_size('metadata', octet_length(metadata::text));
    end if;
    if depends_on is not null then
        perform slotwise._check_parents_exist(depends_on);
    end if;
    if unique_key is not null then
        holder := slotwise._claim_key(kind, unique_key, id);
        if holder <> id then
            return holder;
        end if;
    end if;
    perform slotwise._store_jobs(job, array[id], array[payload], array[metadata]);
    return id;
end $$;

comment on function slotwise.enqueue is
    'Adds a job in the caller''s transaction and returns its id, or the id of the job that holds its unique key.';
