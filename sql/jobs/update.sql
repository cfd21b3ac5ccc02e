-- Changes the options of waiting jobs.
--
-- A job's item is deleted and inserted anew, under its new class. Rounds skip it until the change commits, and take a
-- job only from the class that they planned it in, so no earlier plan can start it.

-- The options that `given` or `reset` names, checked as enqueue checks them, as columns of the job.
create or replace function slotwise._job_changes(given jsonb, reset text[]) returns jsonb
language plpgsql as $$
declare
    unchanged constant jsonb := jsonb_object(
        '{priority, queue, run_at, delay, requires, resources, timeout, max_attempts}', array_fill(null::text, '{8}'));
    named jsonb;
    checked jsonb;
begin
    perform slotwise._check_choice('a key in changes', key, array(select jsonb_object_keys(unchanged)) || '{reset}')
    from jsonb_object_keys(given) key;
    named := slotwise._changes(unchanged || given, reset, '{}');
    checked := to_jsonb(slotwise._job_from_json(given || '{"kind": "any"}'));
    return (
        select coalesce(jsonb_object_agg(key, value), '{}') from jsonb_each(checked)
        where named ? key or key = 'run_at' and named ? 'delay');
end $$;

-- Locks jobs in one order, so that two updates cannot deadlock. For jobs with unique keys that is the order in which a list
-- locks their rows and items. New dependants do not wait for these locks.
--
-- Returns the jobs, but for those with a key that were not waiting in their turn: to come back for one would break the order.
create or replace function slotwise._lock_jobs_to_update(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    locked bigint[] := array(
        select j.id from slotwise.job j where j.id = any (job_ids) and j.unique_key is null order by j.id for no key update);
    job bigint;
    its_class uuid;
begin
    for job in
        select j.id from slotwise.job j where j.id = any (job_ids) and j.unique_key is not null
        order by j.unique_key collate "C", j.kind collate "C", j.id
    loop
        select j.class into its_class from slotwise.job j where j.id = job for no key update;
        loop
            perform from slotwise.deferred_item d where d.job_id = job for update;
            exit when found;
            perform from slotwise.queue_item i where (i.class, i.job_id) = (its_class, job) for update;
            -- Settling a dependency may have replaced the deferred item.
            exit when found or not exists (select from slotwise.deferred_item d where d.job_id = job);
        end loop;
        if found then
            locked := locked || job;
        end if;
    end loop;
    return locked;
end $$;

-- Jobs of one class get the same changes and so the same new class, which is worked out once.
create or replace function slotwise._rewrite_class(job_ids bigint[], changes jsonb) returns void
language plpgsql as $$
declare
    new slotwise.job;
begin
    select * into new from slotwise.job j where j.id = job_ids[1];
    select null, null, nullif(new.parsed - '{requires, prefers, resources}'::text[], '{}') into new.payload, new.metadata, new.parsed;
    new := slotwise._validated(jsonb_populate_record(new, changes), null);
    update slotwise.job j set
        class = new.class, parsed = new.parsed, priority = new.priority, queue = new.queue, timeout = new.timeout,
        requires = case when changes ? 'requires' then new.requires else j.requires end,
        resources = case when changes ? 'resources' then new.resources else j.resources end,
        run_at = case when changes ? 'run_at' then new.run_at else j.run_at end,
        max_attempts = case when changes ? 'max_attempts' then new.max_attempts else j.max_attempts end
    where j.id = any (job_ids);
end $$;

-- Returns how many of the jobs were waiting. `changes` is from _job_changes.
create or replace function slotwise._update(job_ids bigint[], changes jsonb) returns bigint
language plpgsql as $$
declare
    locked constant bigint[] := slotwise._lock_jobs_to_update(job_ids);
    items slotwise.deferred_item[];
begin
    perform slotwise._check_jobs_are_as_seen(job_ids);
    items := array(select i from slotwise._take_items(locked) i);
    if cardinality(items) = 0 then
        return 0;
    end if;
    perform slotwise._rewrite_class(array_agg(i.job_id), changes) from unnest(items) i group by i.class;
    perform slotwise._put_items_back(items, (changes ->> 'run_at')::timestamptz);
    -- Replicas then load the held room again, under its job's new class, and no plan made before that commits.
    if (select true from unnest(items) i where slotwise._has_held_room(i.job_id) limit 1) then
        perform slotwise._publish('settings');
    end if;
    return cardinality(items);
end $$;

create or replace function slotwise.update_job(
    job_id bigint, priority int = null, queue text = null, run_at timestamptz = null, requires text = null,
    resources jsonb = null, timeout interval = null, max_attempts int = null, reset text[] = null, delay interval = null
) returns boolean
language plpgsql security definer as $$
declare
    changes constant jsonb := slotwise._job_changes(jsonb_build_object(
        'priority', priority, 'queue', queue, 'run_at', run_at, 'requires', requires, 'resources', resources,
        'timeout', timeout, 'max_attempts', max_attempts, 'delay', delay), reset);
begin
    perform slotwise._check_job_exists(job_id);
    return slotwise._update(array[job_id], changes) > 0;
end $$;

comment on function slotwise.update_job is
    'Changes the options given of a waiting job; "reset" restores defaults. False if the job runs or has finished.';

create or replace function slotwise.update_jobs(
    queue text = null, kind text = null, state text = null, tenant text = null, worker text = null, before bigint = null,
    max_count int = null, changes jsonb = null, batch text = null, finished_after timestamptz = null,
    finished_before timestamptz = null
) returns bigint
language plpgsql security definer as $$
declare
    filter constant slotwise.job_filter := row(
        queue, kind, state, tenant, worker, before, max_count, batch, finished_after, finished_before);
begin
    perform slotwise._check_object('changes', coalesce(changes, 'null'), '{"priority": 9}');
    -- Some mean "keep" by a null and others "clear", and a wrong guess would change many jobs.
    perform slotwise._refuse(slotwise._quoted(key), 'is null in changes; leave it out to keep it, or name it in reset')
    from jsonb_each(changes) where value = 'null';
    if jsonb_typeof(changes -> 'reset') <> 'array' then
        perform slotwise._refuse('reset', 'must be a list of options such as ["timeout"]');
    end if;
    changes := slotwise._job_changes(changes - 'reset', array(select jsonb_array_elements_text(changes -> 'reset')));
    return slotwise._update(slotwise._find_jobs(filter, '{scheduled, blocked, queued}'), changes);
end $$;

comment on function slotwise.update_jobs is
    'Changes every waiting job that matches all the filters given, and returns their number. "changes" is keyed like the '
    'arguments of update_job.';
