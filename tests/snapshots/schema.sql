-- Describes the public functions and views, and the private tables, in the same words on every Postgres version.
select line from (
    select 1, p.proname::text, 0,
        format('function %s(%s) -> %s', p.proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid))
    from pg_proc p
    where p.pronamespace = 'slotwise'::regnamespace
        -- An SDK may be many releases behind the schema, so the private functions that one calls stay as public ones do.
        and (p.proname !~ '^_' or p.proname in ('_job_outcome', '_limit_transaction', '_log_limit_of'))
    union all
    select case c.relkind when 'v' then 2 else 3 end, c.relname, a.attnum,
        format('%s %s.%s %s%s', case c.relkind when 'v' then 'view' else 'table' end, c.relname, a.attname,
            format_type(a.atttypid, a.atttypmod), case when a.attnotnull then ' not null' end)
    from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    where c.relnamespace = 'slotwise'::regnamespace and c.relkind in ('r', 'v') and c.relname !~ '^_'
    union all
    select 4, indexname, 0, indexdef from pg_indexes where schemaname = 'slotwise'
    union all
    select 5, t.typname, e.enumsortorder::int, format('enum %s %s', t.typname, e.enumlabel)
    from pg_type t join pg_enum e on e.enumtypid = t.oid where t.typnamespace = 'slotwise'::regnamespace
) as described (part, name, position, line)
order by part, name collate "C", position
