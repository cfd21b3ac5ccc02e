-- The one holder that keeps vacuum furthest back, since to end any other frees nothing. A snapshot is as old as the
-- oldest transaction that was open when it was taken, so at the same age that transaction is the one to end.
-- This file is a bare query over the catalog, for `slotwise doctor` to run where there is no schema.
select 'old_snapshot' as problem, format(
    '%s has kept a snapshot for %s, so vacuum cannot remove finished work; %s', holder,
    coalesce(date_trunc('second', statement_timestamp() - since)::text, age || ' transactions'), remedy) as detail
from (
    select greatest(age(backend_xmin), age(backend_xid)) as age,
        coalesce(age(backend_xid) >= coalesce(age(backend_xmin), 0), false) as is_that_transaction,
        -- Without pg_read_all_stats a role sees the age of others' snapshots, but not when they began.
        xact_start as since, datname as database,
        format('backend %s (user %s, application %s%s)', pid, usename, coalesce(nullif(application_name, ''), 'unnamed'),
            ', database ' || nullif(datname, current_database())) as holder,
        case
            when datname is null then 'end the oldest transaction on the standby that it serves'
            else format('end its transaction, or run: select pg_terminate_backend(%s)', pid)
        end as remedy
    from pg_stat_activity
    where pid <> pg_backend_pid() and usename is not null and leader_pid is null
        and pid not in (select pid from pg_stat_progress_vacuum)
        -- Another database's snapshot holds nothing back here, but its open transaction ages every snapshot.
        and (backend_xid is not null or backend_xmin is not null and coalesce(datname = current_database(), true))
    union all
    select age(transaction), true, prepared, database, format('prepared transaction %L', gid),
        format('commit it or, in database %I, run: rollback prepared %L', database, gid)
    from pg_prepared_xacts
    union all
    select age(xmin), false, null, null, format('replication slot %s', slot_name),
        case
            when active then 'end the oldest transaction on its standby'
            else format('start its standby or, if that is gone for good, run: select pg_drop_replication_slot(%L)', slot_name)
        end
    from pg_replication_slots where xmin is not null
) holders
where age > 100000 or database = current_database() and since < statement_timestamp() - interval '1 minute'
order by age desc, is_that_transaction desc, since, holder
limit 1
