-- Provisioners that keep failing. The time outlasts a supervisor's pause before it restarts one that has ended.

create or replace view slotwise._failing_provisioner (problem, detail) as
select 'failing_provisioner', format(
    'the provisioner of fleet %s, in pool %s, is failing: %s; remove the cause that this error names, or that '
    'its log and its workers'' logs show, and start it again if it has ended',
    fleet, pool, to_json(error))
from slotwise.fleet_failure
where reported_at > statement_timestamp() - interval '10 minutes';
