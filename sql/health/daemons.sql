-- Daemons that do not stay up, or never came up.

create or replace view slotwise._daemon_problem (problem, detail) as
select 'failing_daemon', format(
    'daemon %s is failing on %s of its workers, last on %s: %s; fix the cause, or replace it with put-daemon or, '
    'to remove it, run: %s',
    daemon, count(*), (array_agg(worker_name order by started_at desc))[1],
    (array_agg(to_json(slotwise._left(error, 200)) order by started_at desc))[1], slotwise._command('stop-daemon', daemon))
from slotwise._failing_daemon_run group by daemon
union all
select 'unplaced_daemon', format(
    'daemon %s, as last defined, has started on none of the workers that match it (%s), for lack of room or because they '
    'take no jobs; start larger workers, or ask for less with put-daemon or, to remove it, run: %s',
    d.name, t.wanted, slotwise._command('stop-daemon', d.name))
from slotwise.daemon d join slotwise.daemon_target t on t.daemon = d.name
where t.wanted > 0 and d.updated_at < statement_timestamp() - interval '1 minute'
    and d.revision not in (select r.revision from slotwise.daemon_run r);
