-- Every attempt changes this row, so two equal readings mean that nothing happened between them.
select exists (select from slotwise.workers where name = $2 and status <> 'offline') as registered,
       count(*) filter (where state = 'queued') as queued,
       count(*) filter (where state = 'running') as running,
       coalesce(sum(attempt), 0) as attempts
from slotwise.jobs
where queue = $1 and daemon is null;
