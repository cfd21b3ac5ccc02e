-- What this role can do, asked of the catalog, which needs no access. Each ability stands for a level.
with schema as (
    select oid, has_schema_privilege(oid, 'usage') as usable from pg_namespace where nspname = 'slotwise'
)
select current_user::text as role,
    has_database_privilege(current_database(), 'create')
        or exists (select from schema where has_schema_privilege(oid, 'create')) as can_install,
    format('grant create on database %I to %I', current_database(), current_user) as grant_of_create,
    exists (select from pg_class c, schema where c.relnamespace = schema.oid) as has_tables,
    exists (
        select from pg_class c, schema
        where (c.relnamespace, c.relname) = (schema.oid, 'health') and usable and has_table_privilege(c.oid, 'select')
    ) as reads_health,
    array(
        select ability
        from (values
            (1, 'enqueue', 'enqueue'), (2, 'register_worker', 'run workers'), (3, 'find_jobs', 'read views'),
            (4, 'retry_jobs', 'operate'), (5, 'configure_pool', 'administer and run schedulers')
        ) as probe (n, function, ability)
        where exists (
            select from pg_proc p, schema
            where (p.pronamespace, p.proname) = (schema.oid, function) and usable and has_function_privilege(p.oid, 'execute'))
        order by n
    ) as abilities
