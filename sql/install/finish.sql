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

    -- Grants that were made by hand pass to a function's new signature, and to the functions that clients now call in
    -- place of what they were granted.
    for object in
        select successor.oid::regprocedure as signature, granted.grantee::regrole as grantee
        from pg_proc earlier, pg_proc successor, aclexplode(earlier.proacl) granted
        where (earlier.pronamespace, successor.pronamespace) = ('slotwise'::regnamespace, 'slotwise'::regnamespace)
            and (earlier.proname = '_retired_' || successor.proname
                or earlier.proname = 'schema_version' and successor.proname in ('schema_revision', '_migration_is_finished')
                or earlier.proname = '_hearing_since' and successor.proname = '_work_problems'
                or earlier.proname in ('schema_version', 'enqueue', 'enqueue_many') and successor.proname = '_limit_transaction')
        union
        select reader.oid::regprocedure, granted.grantee::regrole
        from pg_class jobs, aclexplode(jobs.relacl) granted, pg_proc reader
        where jobs.oid = 'slotwise.jobs'::regclass and granted.privilege_type = 'SELECT'
            and reader.oid in ('slotwise.job'::regproc, 'slotwise._job_outcome'::regproc)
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
