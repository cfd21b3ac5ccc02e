-- Replicas.

create or replace view slotwise._scheduler as
select name, last_seen, last_seen > statement_timestamp() - interval '5 seconds' as alive, started_at, version, failing_chores,
    refused_rounds
from slotwise.scheduler;

create or replace view slotwise.schedulers as
select name, last_seen, alive, started_at, version from slotwise._scheduler;

comment on view slotwise.schedulers is 'Scheduler replicas seen in the last ten minutes. Each checks in every second.';
