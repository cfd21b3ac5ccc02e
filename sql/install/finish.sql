-- Runs after all the definitions, and gives them what they have in common.

comment on schema slotwise is 'The slotwise job scheduler. Views and functions are public unless their names start with _.';

do $$
declare
    -- Every call enters through a definer function, which has these settings unless it names its own. Its queries are
    -- written as index probes, and stay so whatever the statistics or the caller say. Its text reads and prints alike.
    pinned constant text[] := array[
        'search_path = pg_catalog, pg_temp', 'plan_cache_mode = force_generic_plan', 'jit = off',
        'enable_seqscan = off', 'enable_bitmapscan = off', 'enable_indexscan = on', 'enable_tidscan = on',
        'enable_nestloop = on', 'enable_hashjoin = on', 'enable_hashagg = on', 'enable_sort = on',
        'standard_conforming_strings = on', 'array_nulls = on', 'extra_float_digits = 1', 'datestyle = iso, mdy',
        'intervalstyle = postgres'];
    object record;
begin
    for object in
        select p.oid::regprocedure as signature, p.proname, (
            select string_agg('set ' || setting, ' ') from unnest(pinned) setting
            where p.prosecdef and split_part(setting, ' ', 1) <> all (select lower(split_part(unnest(p.proconfig), '=', 1)))
        ) as settings
        from pg_proc p where p.pronamespace = 'slotwise'::regnamespace
    loop
        if object.settings is not null then
            execute format('alter function %s %s', object.signature, object.settings);
        end if;
        if object.proname ~ '^_' then
            execute format('comment on function %s is %L', object.signature, 'Private.');
        end if;
    end loop;

    -- A comment on a table would wait for its vacuum, so only new ones get theirs.
    for object in
        select c.oid::regclass as name, case c.relkind when 'v' then 'view' else 'table' end as kind from pg_class c
        where c.relnamespace = 'slotwise'::regnamespace and (c.relkind = 'r' or c.relkind = 'v' and c.relname ~ '^_')
            and obj_description(c.oid, 'pg_class') is null
    loop
        execute format('comment on %s %s is %L', object.kind, object.name, 'Private.');
    end loop;

    perform slotwise._close_to_public();
    -- The others wait for the second part, since this locks each table.
    perform slotwise._identify_rows(name) from slotwise._unidentified_table where is_published;

    -- Grants that were made by hand pass to a function's new signature, and to each new function that is listed here
    -- with a function or view whose holders need it.
    for object in
        with new_function (name, granted_like) as (
            values
                ('_count_ready', 'demand'),
                ('_count_ready', 'queues'),
                ('_failure_groups', 'find_jobs'),
                ('_guarantees', 'queues'),
                ('_job_details', 'jobs'),
                ('_hearing_since', 'daemons'),
                ('_held_by_queue', 'queues'),
                ('_job_outcome', 'jobs'),
                ('_limit_transaction', 'enqueue'),
                ('_limit_transaction', 'enqueue_many'),
                ('_limit_transaction', 'schema_version'),
                ('_log_limit_of', 'receive'),
                ('_migration_is_finished', 'schema_version'),
                ('_page_of_schedules', 'schedules'),
                ('_search_jobs', 'find_jobs'),
                ('_work_problems', '_hearing_since'),
                ('_worker_status', '_hearing_since'),
                ('_worker_status', 'workers'),
                ('adjust_prefetch', 'receive'),
                ('append_log', 'receive'),
                ('batch_results', 'receive'),
                ('checkpoints', 'receive'),
                ('job', 'jobs'),
                ('save_checkpoint', 'receive'),
                ('schema_revision', 'schema_version'),
                ('set_prefetch', 'receive'),
                ('set_progress', 'receive'),
                ('set_ready', 'receive'),
                ('stops', 'receive'),
                ('withdraw_copies', 'receive')
            union all
            -- For the first release's pages of the dashboard.
            select unnest('{_fleet_outline, _fleet_traits, _is_small_installation, _parse_worker_search, _worker_portraits}'::text[]), 'workers'
            union all
            select unnest('{_running_on, _unsuccessful_on, _completed_on}'::text[]), 'attempts'
            union all
            select unnest('{_queue_activity, _queue_steps}'::text[]), 'queues'
        ), holder (name, grantee) as (
            select p.proname, granted.grantee from pg_proc p, aclexplode(p.proacl) granted
            where p.pronamespace = 'slotwise'::regnamespace
            union all
            select c.relname, granted.grantee from pg_class c, aclexplode(c.relacl) granted
            where c.relnamespace = 'slotwise'::regnamespace and c.relkind = 'v' and granted.privilege_type = 'SELECT'
        )
        select distinct p.oid::regprocedure as signature, holder.grantee::regrole as grantee
        from pg_proc p left join new_function n on n.name = p.proname
            join holder on holder.name in (n.granted_like, '_retired_' || n.granted_like, '_retired_' || p.proname)
        where p.pronamespace = 'slotwise'::regnamespace
    loop
        execute format('grant execute on function %s to %s', object.signature, object.grantee);
    end loop;

    perform slotwise._apply_access(a.role, a.level) from slotwise._standing_access a;

    perform slotwise._ensure_epoch();
    insert into slotwise.migration_step (work, name) values ('clean_up', 'retired functions') on conflict do nothing;

    -- The schedulers that run now are older than the schema. The event outdates a plan that is about to commit.
    delete from slotwise.scheduler;
    perform slotwise._publish('settings');
end $$;
