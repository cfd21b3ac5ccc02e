-- Runs after all the definitions, and gives them what they have in common.

comment on schema slotwise is 'The slotwise job scheduler. Views and functions are public unless their names start with _.';

do $$
declare
    object record;
begin
    for object in
        select p.oid::regprocedure as signature, p.proname, p.prosecdef from pg_proc p
        where p.pronamespace = 'slotwise'::regnamespace
    loop
        -- Every call enters through a definer function. Its queries are written as index probes, and these settings
        -- keep them so when a table was empty at the last ANALYZE and holds a million rows now.
        if object.prosecdef then
            execute format(
                'alter function %s set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan
                    set enable_seqscan = off set enable_bitmapscan = off set jit = off',
                object.signature);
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

    revoke all on schema slotwise from public;
    revoke all on all functions in schema slotwise from public;
    revoke all on all tables in schema slotwise from public;
    revoke all on all sequences in schema slotwise from public;

    -- Grants that were made by hand pass to a function's new signature, and to what processes now ask as they start.
    for object in
        select successor.oid::regprocedure as signature, granted.grantee::regrole as grantee
        from pg_proc earlier, pg_proc successor, aclexplode(earlier.proacl) granted
        where (earlier.pronamespace, successor.pronamespace) = ('slotwise'::regnamespace, 'slotwise'::regnamespace)
            and (earlier.proname = '_retired_' || successor.proname
                or earlier.proname = 'schema_version' and successor.proname in ('schema_revision', '_migration_is_finished')
                or earlier.proname in ('schema_version', 'enqueue', 'enqueue_many') and successor.proname = '_limit_transaction')
    loop
        execute format('grant execute on function %s to %s', object.signature, object.grantee);
    end loop;

    -- A role that was dropped has lost its use of the schema, so a new role of that name inherits nothing.
    perform slotwise._apply_access(a.role, a.level)
    from slotwise.access a join pg_roles r on r.rolname = a.role
    where has_schema_privilege(r.oid, 'slotwise', 'usage');

    perform slotwise._ensure_pool('default'), slotwise._ensure_epoch();
    insert into slotwise.migration_step (work, name) values ('clean_up', 'retired functions') on conflict do nothing;

    -- The schedulers that run now are older than the schema. The event outdates a plan that is about to commit.
    delete from slotwise.scheduler;
    perform slotwise._publish('settings');
end $$;
