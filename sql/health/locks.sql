-- Transactions that keep everyone else from writing to a table. A role that cannot see when one began goes by
-- whether somebody waits.
-- This file is a bare query over the catalog, for `slotwise doctor` to run where `health` itself would have to wait.
select 'locked_table' as problem, format(
    'backend %s (user %s, application %s) has locked %s against writing, so work waits; '
    'end its transaction, or run: select pg_terminate_backend(%1$s)',
    a.pid, a.usename, coalesce(nullif(a.application_name, ''), 'unnamed'),
    string_agg(distinct 'slotwise.' || c.relname, ', ')) as detail
from pg_locks held
    join pg_class c on c.oid = held.relation and c.relkind = 'r'
    join pg_namespace n on n.oid = c.relnamespace and n.nspname = 'slotwise'
    join pg_stat_activity a on a.pid = held.pid and a.datname = current_database()
where held.granted and held.locktype = 'relation' and a.usename is not null and a.pid <> pg_backend_pid()
    and held.mode in ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
    and coalesce(
        a.xact_start < statement_timestamp() - interval '2 seconds',
        exists (select from pg_locks w where (w.database, w.relation) = (held.database, held.relation) and not w.granted))
group by a.pid, a.usename, a.application_name
