-- Bulk enqueueing. Jobs with the same options are checked once and stored by one statement.

create or replace function slotwise._validated_in_list(
    options jsonb, index bigint, payload jsonb, metadata jsonb
) returns slotwise.job
language plpgsql as $$
declare
    job slotwise.job;
begin
    job := slotwise._job_from_json(options);
    perform slotwise._check_size('payload', octet_length(payload::text)),
        slotwise._check_size('metadata', octet_length(metadata::text));
    return job;
exception when invalid_parameter_value or program_limit_exceeded then
    raise using errcode = sqlstate, message = format('jobs[%s]: %s', index, sqlerrm);
end $$;

create or replace function slotwise._check_parents_in_list(parents bigint[], index bigint) returns void
language plpgsql as $$
begin
    -- Locked outside the block below, which would otherwise use up a transaction id for each job.
    perform slotwise._lock_parents(parents);
    begin
        perform slotwise._check_parents_exist(parents);
    exception when no_data_found then
        raise using errcode = sqlstate, message = format('jobs[%s]: %s', index, sqlerrm);
    end;
end $$;

create or replace function slotwise.enqueue_many(jobs jsonb) returns table (id bigint, created boolean)
-- Grouping by hash, in memory, keeps the input order within a group.
language plpgsql security definer set work_mem = '1GB' set enable_sort = off as $$
declare
    new_ids bigint[];
    ids bigint[];
    many_batches boolean;
    alike record;
    job slotwise.job;
    checked jsonb; -- the options of `job`, but for its unique key
    edits jsonb;
    edit jsonb; -- the entry of `edits` for the key of `job`
    holder bigint;
    place bigint;
    last int;
begin
    if jsonb_typeof(jobs) is distinct from 'array' then
        perform slotwise._refuse('jobs', 'must be a JSON array of objects such as {"kind": "send_mail"}');
    end if;
    perform slotwise._check_limit('jobs', jsonb_array_length(jobs), 100000, 'jobs');
    new_ids := array(select nextval('slotwise.job_id') from generate_series(1, jsonb_array_length(jobs)));
    ids := new_ids;
    edits := slotwise._edits_in_list(jobs);
    many_batches := slotwise._has_many_batches(jobs);

    for alike in
        select options, oversized, edited, array_agg(n) as places, array_agg(new_ids[n]) as ids,
            array_agg(payload) as payloads, array_agg(metadata) as metadatas,
            coalesce(array_agg(value ->> 'batch') filter (where many_batches), array[options ->> 'batch']) as batches,
            coalesce(array_agg(value ->> 'after_batch') filter (where many_batches), array[options ->> 'after_batch']) as after_batches
        from (
            select n, value, value -> 'payload' as payload, nullif(value -> 'metadata', 'null') as metadata,
                case
                    when jsonb_typeof(value) <> 'object' then null
                    when many_batches then slotwise._without_batch_names(value - '{payload, metadata}'::text[])
                    else value - '{payload, metadata}'::text[]
                end as options,
                -- An oversized job gets a group of its own, so that the error gives its index. Under 1 KiB as jsonb,
                -- none can be oversized as text.
                case when pg_column_size(value) >= 1024 and greatest(
                    octet_length((value -> 'payload')::text), octet_length((value -> 'metadata')::text)
                ) > 16 * 1024 * 1024 then n end as oversized,
                -- From its first edit on, a key may have another holder.
                case when edits is not null then
                    n >= (edits -> array[value ->> 'kind', value ->> 'unique_key']::text -> 'first')::bigint
                end as edited
            from jsonb_array_elements(jobs) with ordinality as element (value, n)
        ) input
        group by options, oversized, edited
        -- Keys are taken in one order, so that two lists cannot deadlock.
        order by options ->> 'unique_key' collate "C" nulls first,
            case when options ->> 'unique_key' is not null then options ->> 'kind' end collate "C", min(n)
    loop
        if alike.options - 'unique_key' = checked and alike.oversized is null
            and jsonb_typeof(alike.options -> 'unique_key') = 'string'
            and length(alike.options ->> 'unique_key') between 1 and 255 then
            job.unique_key := alike.options ->> 'unique_key';
        else
            job := slotwise._validated_in_list(alike.options, alike.places[1] - 1, alike.payloads[1], alike.metadatas[1]);
            checked := alike.options - 'unique_key';
        end if;
        if job.depends_on is not null then
            perform slotwise._check_parents_in_list(job.depends_on, alike.places[1] - 1);
        end if;
        if job.unique_key is null then
            perform slotwise._store_jobs(job, alike.ids, alike.payloads, alike.metadatas,
                alike.batches, alike.after_batches, alike.options ->> 'run_if');
            continue;
        end if;

        edit := case when edits is not null then edits -> array[job.kind, job.unique_key]::text end;
        if edit is null then
            holder := slotwise._claim_key(job.kind, job.unique_key, alike.ids[1]);
        elsif alike.places[1] <= (edit -> 'first')::bigint then
            -- Locked as for an edit from the start: two lists that each strengthened a shared lock would deadlock.
            holder := slotwise._claim_key_to_edit(
                job.kind, job.unique_key, alike.ids[1], coalesce(alike.options ->> 'on_conflict', 'keep'));
        end if;
        if holder = alike.ids[1] then
            perform slotwise._store_jobs(job, alike.ids[1:1], alike.payloads[1:1], alike.metadatas[1:1],
                alike.batches[1:1], alike.after_batches[1:1], alike.options ->> 'run_if');
        end if;
        if alike.edited then
            last := cardinality(alike.places);
            if edit -> 'last' = to_jsonb(alike.places[last]) and holder <> alike.ids[last] then
                perform slotwise._edit_input(holder, alike.payloads[last], alike.metadatas[last]);
            end if;
            if edit -> 'moves' = to_jsonb(alike.places[last]) and holder <> alike.ids[1] then
                perform slotwise._edit_run_at(holder, job.run_at);
            end if;
        end if;
        foreach place in array alike.places loop
            ids[place] := holder;
        end loop;
    end loop;

    return query select unnest(ids), unnest(ids) = unnest(new_ids);
end $$;

comment on function slotwise.enqueue_many is
    'Adds up to 100,000 jobs, all or none, from an array of objects keyed like enqueue''s arguments. Keeps their order.';
