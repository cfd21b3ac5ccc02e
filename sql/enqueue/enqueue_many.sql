-- Bulk enqueueing. Jobs whose options are the same, but for those of own_options.sql, are checked once and stored together.

-- Under 1 KiB as jsonb, none can be oversized as text.
create or replace function slotwise._is_oversized(job jsonb) returns boolean
language sql stable as $$
    select pg_column_size(job) >= 1024
        and greatest(octet_length((job -> 'payload')::text), octet_length((job -> 'metadata')::text)) > 16 * 1024 * 1024
$$;

create or replace function slotwise._validated_in_list(given jsonb, index bigint) returns slotwise.job
language plpgsql as $$
declare
    job slotwise.job;
begin
    begin
        job := slotwise._job_from_json(case when jsonb_typeof(given) = 'object' then given - '{payload, metadata}'::text[] end);
        if slotwise._is_oversized(given) then
            perform slotwise._check_size('payload', octet_length((given -> 'payload')::text)),
                slotwise._check_size('metadata', octet_length((given -> 'metadata')::text));
        end if;
    exception when invalid_parameter_value or program_limit_exceeded then
        raise using errcode = sqlstate, message = format('jobs[%s]: %s', index, sqlerrm);
    end;
    if job.depends_on is not null then
        -- Locked outside the block below, which would otherwise use up a transaction id for each job.
        perform slotwise._lock_parents(job.depends_on);
        begin
            perform slotwise._check_parents_exist(job.depends_on);
        exception when no_data_found then
            raise using errcode = sqlstate, message = format('jobs[%s]: %s', index, sqlerrm);
        end;
    end if;
    return job;
end $$;

-- A short cut for most lists, whose jobs differ only in their input and unique keys. False, with nothing done, for another.
create or replace function slotwise._store_if_alike(jobs jsonb, ids bigint[], has_keys boolean) returns boolean
language plpgsql as $$
declare
    apart constant text[] := '{payload, metadata, unique_key}';
    first constant jsonb := jobs -> 0;
    options constant jsonb := case when jsonb_typeof(first) = 'object' then first - apart end;
    job slotwise.job;
begin
    if options is null or exists (
        select from slotwise._jobs_by_place(jobs) j
        where case
            when jsonb_typeof(j.job) <> 'object' then true
            when j.job - apart <> options or slotwise._is_oversized(j.job) then true
            when has_keys then (jsonb_typeof(j.job -> 'unique_key') = 'string' and slotwise._is_name(j.job ->> 'unique_key')) is not true
        end
    ) then
        return false;
    end if;
    job := slotwise._validated_in_list(first, 0);
    perform slotwise._store_jobs(job, ids, array(select j.job -> 'payload' from slotwise._jobs_by_place(jobs) j),
        case when jobs @? '$[*].metadata' then array(select nullif(j.job -> 'metadata', 'null') from slotwise._jobs_by_place(jobs) j) end,
        array[first ->> 'batch'], array[first ->> 'after_batch'], first ->> 'run_if',
        case when has_keys then array(select j.job ->> 'unique_key' from slotwise._jobs_by_place(jobs) j) end);
    return true;
end $$;

-- Checks all the jobs, and stores those that have an id.
create or replace function slotwise._store_list(jobs jsonb, ids bigint[], own_unique_key boolean) returns void
-- Grouping by hash, within enqueue_many's work_mem, keeps the input order within a group.
language plpgsql set enable_sort = off as $$
declare
    own constant text[] := slotwise._own_options(jobs) || case when own_unique_key then '{unique_key}'::text[] end;
    input constant text[] := '{payload, metadata}';
    apart constant text[] := input || own;
    has_own constant boolean := own <> '{}';
    own_concurrency_key constant boolean := 'concurrency_key' = any (own);
    own_sticky_key constant boolean := 'sticky_key' = any (own);
    own_tenant constant boolean := 'tenant' = any (own);
    own_batch constant boolean := 'batch' = any (own);
    own_priority constant boolean := 'priority' = any (own);
    own_run_at constant boolean := 'run_at' = any (own);
    own_resources constant boolean := 'resources' = any (own);
    alike record;
    given jsonb;
    job slotwise.job;
begin
    for alike in
        select min(n) as first, array_agg(id) as ids, array_agg(value -> 'payload') as payloads,
            array_agg(nullif(value -> 'metadata', 'null')) as metadatas,
            array_agg(batch) filter (where batch is not null) as batches,
            array_agg(after_batch) filter (where after_batch is not null) as after_batches,
            array_agg(unique_key) filter (where unique_key is not null) as unique_keys,
            array_agg(concurrency_key) filter (where concurrency_key is not null) as concurrency_keys,
            array_agg(sticky_key) filter (where sticky_key is not null) as sticky_keys,
            array_agg(tenant) filter (where tenant is not null) as tenants,
            array_agg(priority) filter (where priority is not null) as priorities,
            array_agg(run_at) filter (where run_at is not null) as run_ats,
            array_agg(value -> 'resources') filter (where amounts is not null) as resources,
            array_agg(amounts) filter (where amounts is not null) as amounts
        from (
            select n, value, ids[n] as id,
                case when own_batch then value ->> 'batch' end as batch,
                case when own_batch then value ->> 'after_batch' end as after_batch,
                case when own_unique_key then value ->> 'unique_key' end as unique_key,
                case when own_concurrency_key then value ->> 'concurrency_key' end as concurrency_key,
                case when own_sticky_key then value ->> 'sticky_key' end as sticky_key,
                case when own_tenant then value ->> 'tenant' end as tenant,
                case when own_priority then slotwise._own_priority(value) end as priority,
                case when own_run_at then slotwise._own_run_at(value -> 'run_at', value -> 'delay') end as run_at,
                -- Gangs of different amounts share no part of their class.
                case when own_resources and value ->> 'gang' is null then slotwise._own_amounts(nullif(value -> 'resources', 'null')) end as amounts
            from slotwise._jobs_by_place(jobs) as listed (value, n)
            offset 0
        ) job
        group by id is null,
            case
                when jsonb_typeof(value) <> 'object' then null
                when not has_own then value - input
                when slotwise._gives_a_name(value, 'unique_key', unique_key)
                    and slotwise._gives_a_name(value, 'concurrency_key', concurrency_key)
                    and slotwise._gives_a_name(value, 'sticky_key', sticky_key) and slotwise._gives_a_name(value, 'tenant', tenant)
                    and slotwise._gives_a_name(value, 'batch', batch) and slotwise._gives_a_name(value, 'after_batch', after_batch)
                    and (batch = after_batch) is not true
                    and (not own_priority or priority is not null or value ->> 'priority' is null)
                    and (not own_run_at or run_at is not null)
                    and (not own_resources or amounts is not null or value ->> 'resources' is null) then value - apart
                else value - input
            end,
            -- A group's first job is checked for all, so they must have the same options, if not the same values.
            case when has_own then
                (unique_key is null)::int + 2 * (concurrency_key is null)::int + 4 * (sticky_key is null)::int
                + 8 * (tenant is null)::int + 16 * (batch is null)::int + 32 * (after_batch is null)::int
                + 64 * (priority is null)::int + 128 * (amounts is null)::int
            end,
            -- An oversized job gets a group of its own, so that the error gives its index.
            case when slotwise._is_oversized(value) then n end
        order by first
    loop
        given := jobs -> (alike.first - 1);
        job := slotwise._validated_in_list(given, alike.first - 1);
        continue when ids[alike.first] is null;
        perform slotwise._store_jobs(job, alike.ids, alike.payloads, alike.metadatas,
            coalesce(alike.batches, array[given ->> 'batch']), coalesce(alike.after_batches, array[given ->> 'after_batch']),
            given ->> 'run_if', alike.unique_keys, alike.concurrency_keys, alike.sticky_keys, alike.tenants, alike.priorities,
            alike.run_ats, alike.resources, alike.amounts);
    end loop;
end $$;

create or replace function slotwise.enqueue_many(jobs jsonb) returns table (id bigint, created boolean)
language plpgsql security definer set work_mem = '1GB' as $$
declare
    new_ids bigint[];
    ids bigint[];
    has_keys boolean;
begin
    -- A list that comes from a table is unpacked here, and not again for each of its jobs.
    jobs := jobs #> '{}';
    if jsonb_typeof(jobs) is distinct from 'array' then
        perform slotwise._refuse('jobs', 'must be a JSON array of objects such as {"kind": "send_mail"}');
    end if;
    perform slotwise._check_limit('jobs', jsonb_array_length(jobs), 100000, 'jobs');
    new_ids := array(select nextval('slotwise.job_id') from generate_series(1, jsonb_array_length(jobs)));
    has_keys := jobs @? '$[*].unique_key';

    if not has_keys or slotwise._claim_new_keys(jobs, new_ids) then
        if not slotwise._store_if_alike(jobs, new_ids, has_keys) then
            perform slotwise._store_list(jobs, new_ids, has_keys);
        end if;
        return query select unnest(new_ids), true;
        return;
    elsif slotwise._has_edits(jobs) then
        perform slotwise._store_list(jobs, array(
            select case when job ->> 'unique_key' is null then new_ids[place] end from slotwise._jobs_by_place(jobs)), true);
        while ids is null loop
            begin
                ids := slotwise._store_or_edit(jobs, new_ids);
            exception when sqlstate 'SWKEY' then
                -- A key changed hands while the list waited for it: see _claim_key_to_edit.
            end;
        end loop;
    else
        ids := slotwise._claim_keys(jobs, new_ids);
        perform slotwise._store_list(jobs, array(
            select case when holder = claimant then claimant end from unnest(ids, new_ids) as job (holder, claimant)), true);
    end if;
    return query select unnest(ids), unnest(ids) = unnest(new_ids);
end $$;

comment on function slotwise.enqueue_many is
    'Adds up to 100,000 jobs, all or none, from an array of objects keyed like enqueue''s arguments. Keeps their order.';
