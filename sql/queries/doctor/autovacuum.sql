-- Every job leaves dead rows behind, so without vacuum the tables only grow.
with finding (detail) as (
    select format('%s is off, so the tables grow without end; as a superuser, and before a reload, run: alter system set %1$s = on', name)
    from pg_settings where name in ('autovacuum', 'track_counts') and setting = 'off'
    union all
    select format(
        'autovacuum is off for slotwise.%I, which grows without end; as its owner, run: alter table slotwise.%1$I reset (autovacuum_enabled)',
        c.relname)
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where n.nspname = 'slotwise' and exists (
        select from pg_options_to_table(c.reloptions)
        where case when option_name = 'autovacuum_enabled' then not option_value::boolean end)
)
select 'autovacuum' as name, 'fault' as status, detail from finding
union all
select 'autovacuum', 'ok', 'it is on' where not exists (select from finding)
