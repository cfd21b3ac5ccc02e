-- The defaults and the checks of a job's options.

-- The options that have no column. They are stored in `parsed` unless they are the default, and so are part of the class.
create or replace function slotwise._options_in_parsed(preemptible boolean, gang_within text, sticky_homes int) returns jsonb
language sql stable as $$
    select case when num_nonnulls(preemptible, gang_within, nullif(sticky_homes, 1)) > 0 then jsonb_strip_nulls(
        jsonb_build_object('preemptible', preemptible, 'gang_within', gang_within, 'sticky_homes', nullif(sticky_homes, 1)))
    end
$$;

-- Fills in the columns that every job has, and leaves the other options null where they are the default.
create or replace function slotwise._without_defaults(job slotwise.job) returns slotwise.job
language sql immutable as $$
    select row(
        job.id, job.created_at, job.run_at, job.class, coalesce(job.priority, 0), coalesce(job.max_attempts, 20),
        coalesce(job.queue, 'default'), job.kind, job.payload, job.metadata, job.requires, nullif(job.prefers, 'null'),
        nullif(job.slots, 1), nullif(job.resources, 'null'), job.parsed, job.sticky_key, job.sticky_worker,
        nullif(job.sticky, 'soft'), nullif(job.sticky_wait, '0'), nullif(job.retry_delay, '2 seconds'),
        nullif(job.retry_max_delay, '1 hour'), job.timeout, job.schedule_timeout, job.unique_key,
        nullif(job.unique_until, 'finished'), job.concurrency_key, nullif(job.concurrency_limit, 1), job.tenant,
        job.depends_on, job.gang, nullif(job.gang_spread, false), job.daemon
    )::slotwise.job
$$;

-- Checks a job whose options are null where they are the default, and gives it its class. A plain job skips nearly
-- every check, so an option that has one must also be named in the condition that leads to it.
create or replace function slotwise._validated(job slotwise.job, delay interval) returns slotwise.job
language plpgsql as $$
declare
    base text;
    keys text;
begin
    if (slotwise._is_name(job.kind) and slotwise._is_name(job.queue) and job.max_attempts > 0) is not true then
        perform slotwise._check_name('kind', job.kind), slotwise._check_name('queue', job.queue),
            slotwise._check_at_least('max_attempts', job.max_attempts, 1);
    end if;

    job.run_at := slotwise._due_time(job.run_at, delay);

    if num_nonnulls(job.slots, job.gang, job.gang_spread, job.sticky_key, job.sticky_worker, job.sticky, job.sticky_wait,
        job.concurrency_key, job.concurrency_limit, job.tenant, job.parsed) > 0 then
        perform slotwise._check_placement_options(job);
    end if;
    if num_nonnulls(job.retry_delay, job.retry_max_delay, job.timeout, job.schedule_timeout, job.unique_key,
        job.unique_until, job.depends_on) > 0 then
        perform slotwise._check_lifecycle_options(job);
    end if;
    if num_nonnulls(job.requires, job.prefers, job.resources) > 0 then
        job.parsed := nullif(
            coalesce(job.parsed, '{}') || coalesce(slotwise._parse_needs(job.requires, job.prefers, job.resources), '{}'), '{}');
    end if;

    -- Through variables, or _class_of would not be inlined, and be planned anew in each transaction.
    base := slotwise._family_base(job);
    keys := slotwise._class_keys(
        job.sticky_key, job.sticky_worker, job.sticky, job.sticky_wait, job.concurrency_key, job.concurrency_limit);
    job.class := slotwise._class_of(base, job.parsed -> 'resources', job.priority, job.tenant, keys);
    return job;
end $$;

create or replace function slotwise._due_time(run_at timestamptz, delay interval) returns timestamptz
language plpgsql as $$
begin
    if delay is null then
        if run_at not between '0001-01-01Z' and '9999-12-31 23:59:59.999999Z' then
            perform slotwise._refuse('run_at', format('must be within the years 1 to 9999, not %s', run_at));
        end if;
        return coalesce(run_at, now());
    elsif run_at is not null then
        perform slotwise._refuse('run_at', 'and delay both say when to run; give one of them');
    end if;
    perform slotwise._check_interval('delay', delay, true);
    return slotwise._after(clock_timestamp(), delay);
end $$;

create or replace function slotwise._check_placement_options(job slotwise.job) returns void
language plpgsql as $$
declare
    gang_within constant text := job.parsed ->> 'gang_within';
    sticky_homes constant int := job.parsed -> 'sticky_homes';
begin
    perform
        slotwise._check_at_least('slots', job.slots, 1),
        slotwise._check_at_least('gang', job.gang, 1),
        slotwise._check_limit('gang', job.gang, 1024, 'members'),
        slotwise._check_optional_name('sticky_key', job.sticky_key),
        slotwise._check_optional_name('sticky_worker', job.sticky_worker),
        slotwise._check_choice('sticky', job.sticky, '{soft, hard}'),
        slotwise._check_interval('sticky_wait', job.sticky_wait, true),
        slotwise._check_optional_name('concurrency_key', job.concurrency_key),
        slotwise._check_at_least('concurrency_limit', job.concurrency_limit, 1),
        slotwise._check_optional_name('tenant', job.tenant);
    if num_nonnulls(gang_within, sticky_homes) > 0 then
        perform slotwise._check_label_name('gang_within', gang_within), slotwise._check_at_least('sticky_homes', sticky_homes, 1),
            slotwise._check_limit('sticky_homes', sticky_homes, 1024, 'homes');
    end if;
    if job.sticky_key is not null and job.sticky_worker is not null then
        perform slotwise._refuse('sticky_key', 'and sticky_worker both name a home; give one of them');
    elsif job.gang_spread and job.gang is null then
        perform slotwise._refuse('gang_spread', 'needs gang, the number of members');
    elsif gang_within is not null and job.gang is null then
        perform slotwise._refuse('gang_within', 'needs gang, the number of members');
    elsif sticky_homes is not null and job.sticky_key is null then
        perform slotwise._refuse('sticky_homes', 'needs sticky_key');
    elsif job.concurrency_limit is not null and job.concurrency_key is null then
        perform slotwise._refuse('concurrency_limit', 'needs concurrency_key; configure_queue limits a whole queue');
    end if;
end $$;

create or replace function slotwise._check_lifecycle_options(job slotwise.job) returns void
language plpgsql as $$
begin
    perform
        slotwise._check_interval('retry_delay', job.retry_delay, true),
        slotwise._check_interval('retry_max_delay', job.retry_max_delay, true),
        slotwise._check_interval('timeout', job.timeout, false),
        slotwise._check_interval('schedule_timeout', job.schedule_timeout, true),
        slotwise._check_optional_name('unique_key', job.unique_key),
        slotwise._check_choice('unique_until', job.unique_until, '{finished, started}'),
        slotwise._check_limit('depends_on', cardinality(job.depends_on), 100000, 'jobs');
    if array_ndims(job.depends_on) > 1 or exists (select from unnest(job.depends_on) parent where parent is null) then
        perform slotwise._refuse('depends_on', 'must be a list of job ids without nulls');
    end if;
end $$;

create or replace function slotwise._parse_needs(requires text, prefers jsonb, resources jsonb) returns jsonb
language plpgsql as $$
begin
    return nullif(jsonb_strip_nulls(jsonb_build_object(
        'requires', case when requires is not null then slotwise._parse_selector('requires', requires) end,
        'prefers', case when prefers is not null then slotwise._parse_preferences(prefers) end,
        'resources', case when resources is not null then slotwise._parse_resources('resources', resources) end
    )), '{}');
end $$;
