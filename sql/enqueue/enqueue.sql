-- Enqueues one job. Each list of a job's fields is in the order of the table's columns.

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
    delay interval = null,
    batch text = null,
    after_batch text = null,
    run_if text = 'completed',
    on_conflict text = 'keep',
    preemptible boolean = null,
    gang_within text = null,
    sticky_homes int = 1
) returns bigint
language plpgsql security definer as $$
declare
    job slotwise.job := slotwise._validated(slotwise._without_defaults(row(
        null, null, run_at, null, priority, max_attempts, queue, kind, null, null, requires, prefers, slots, resources,
        slotwise._options_in_parsed(preemptible, gang_within, sticky_homes),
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
    if batch is not null or after_batch is not null or run_if <> 'completed' then
        perform slotwise._check_batch_options(batch, after_batch, run_if, depends_on);
    end if;
    if depends_on is not null then
        perform slotwise._check_parents_exist(depends_on);
    end if;
    if on_conflict <> 'keep' then
        perform slotwise._check_on_conflict(on_conflict, unique_key);
        holder := slotwise._edit_or_claim(job, id, on_conflict, payload, metadata);
    elsif unique_key is not null then
        holder := slotwise._claim_key(kind, unique_key, id);
    end if;
    if holder <> id then
        return holder;
    end if;
    perform slotwise._store_jobs(job, array[id], array[payload], array[metadata], array[batch], array[after_batch], run_if);
    return id;
end $$;

comment on function slotwise.enqueue is
    'Adds a job in the caller''s transaction and returns its id, or the id of the job that holds its unique key.';
