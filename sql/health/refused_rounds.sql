-- Pools whose plans the database keeps refusing.

-- Who holds a lock that `_commit_round` tries to take. That is its pool's, or the one that all rounds share.
create or replace view slotwise._round_lock_holder as
select l.objid as pool_hash, l.classid = x'736c6f74'::int as stops_every_pool, a.xact_start,
    case
        when l.pid is not null then format(
            'backend %s (user %s, application %s) holds their lock; end its transaction, or run: select pg_terminate_backend(%1$s)',
            l.pid, a.usename, coalesce(nullif(a.application_name, ''), 'unnamed'))
        else (
            select format('prepared transaction %L holds their lock; commit it, or run: rollback prepared %1$L', p.gid)
            from pg_locks own join pg_prepared_xacts p on p.transaction = own.transactionid
            where own.virtualtransaction = l.virtualtransaction and own.granted limit 1)
    end as remedy
from pg_locks l left join pg_stat_activity a on a.pid = l.pid
where l.locktype = 'advisory' and l.granted and l.objsubid = 2
    and l.database = (select oid from pg_database where datname = current_database())
    and (l.classid = x'736c6f70'::int or l.classid = x'736c6f74'::int and l.objid = 2);

create or replace view slotwise._refused_round (problem, detail) as
select distinct on (r.pool) 'refused_round', format(
    'the rounds of scheduler %s have been refused for %s s, so no job is placed in pool %s: %s',
    s.name, r.seconds, r.pool,
    case r.cause
        when 'stale' then
            'each plan is out of date before it commits; find what keeps changing settings, daemons, sticky keys or '
            'workers, such as a loop around configure_queue or set_labels, and have it do so less often'
        when 'impaired' then
            'a worker of each plan falls silent or pauses before it commits; raise the pool''s unhealthy_after or, to see '
            'which workers those are, run: slotwise workers'
        else coalesce(
            (select h.remedy from slotwise._round_lock_holder h
            where r.cause = 'locked' and (h.stops_every_pool or h.pool_hash = hashtext(r.pool)::oid)
            order by h.xact_start nulls first limit 1),
            'another transaction holds a lock that they need; end it or, to look for it, run: slotwise doctor')
    end)
from slotwise._scheduler s, jsonb_to_recordset(s.refused_rounds) as r (pool text, seconds bigint, cause text)
where s.alive
order by r.pool, r.seconds desc, s.name;
