-- Replicas, and problems of the installation as a whole.

create or replace view slotwise.schedulers as
select name, last_seen, last_seen > statement_timestamp() - interval '5 seconds' as alive, started_at, version
from slotwise.scheduler;

comment on view slotwise.schedulers is 'Scheduler replicas seen in the last ten minutes. Each checks in every second.';

create or replace view slotwise.health as
select 'no_scheduler' as problem, 'no scheduler is running, so no job is placed; start one with: slotwise scheduler' as detail
where not exists (select from slotwise.schedulers where alive)
union all
select 'too_few_workers',
    format('pool %s has %s healthy workers, and its min_workers is %s', p.name, healthy.workers, p.min_workers)
from slotwise.pool p, lateral (
    select count(*) from slotwise._worker w
    where w.pool = p.name and w.ended_at is null and w.condition in ('ready', 'paused')
) as healthy (workers)
where p.min_workers > 0 and healthy.workers < p.min_workers
union all
select 'unfinished_migration', format(
    'the migration has yet to %s, and everything works meanwhile; unless it is still running, run: slotwise migrate',
    string_agg(
        case work when 'index' then 'build the index ' when 'fill' then 'fill in ' else 'drop ' end || name,
        ', then ' order by work, name))
from slotwise.migration_step having count(*) > 0
union all
-- Without pg_read_all_stats a role sees the age of others' snapshots, but not when they began.
select 'old_snapshot', format(
    'backend %s (user %s, application %s) has kept a snapshot for %s, so vacuum cannot remove finished work; '
    'end its transaction, or run: select pg_terminate_backend(%1$s)',
    pid, usename, coalesce(nullif(application_name, ''), 'unnamed'),
    coalesce(date_trunc('second', statement_timestamp() - xact_start)::text,
        greatest(age(backend_xmin), age(backend_xid)) || ' transactions'))
from pg_stat_activity
where datname = current_database() and pid <> pg_backend_pid() and usename is not null
    and (backend_xmin is not null or backend_xid is not null)
    and (xact_start < statement_timestamp() - interval '1 minute' or greatest(age(backend_xmin), age(backend_xid)) > 100000)
union all
select 'old_snapshot', format(
    'replication slot %s has kept a snapshot for %s transactions, so vacuum cannot remove finished work; '
    'let its standby catch up, or drop it', slot_name, age(xmin))
from pg_replication_slots where age(xmin) > 100000
union all
select 'old_snapshot', format(
    'prepared transaction %L has been open since %s, so vacuum cannot remove finished work; commit it or roll it back',
    gid, date_trunc('second', prepared))
from pg_prepared_xacts where database = current_database() and prepared < statement_timestamp() - interval '1 minute';

comment on view slotwise.health is 'Problems that need an operator, each with its remedy. Empty when all is well.';
