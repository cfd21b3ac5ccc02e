-- Daemons and schedules.

-- The runs of a daemon's present definition, on live workers, that last ended in an error. One has recovered once it
-- has stayed up for a minute and for twice as long as the run that failed, or for an hour.
create or replace view slotwise._failing_daemon_run as
select r.daemon, r.worker_name, r.started_at, r.error
from slotwise.daemon_run r join slotwise.daemon d on (d.name, d.revision) = (r.daemon, r.revision)
where r.error is not null
    and (r.ending is not null
        or r.quick_ends > 0 and statement_timestamp() - r.started_at < interval '1 minute'
        or statement_timestamp() - r.started_at < 2 * r.failed_after and statement_timestamp() - r.started_at < interval '1 hour')
    and (select w.ended_at is null from slotwise.worker w where w.id = r.worker);

create or replace view slotwise.daemons as
select d.name, d.kind, d.payload, d.queue, d.requires, coalesce(d.slots, 1) as slots, d.resources, d.restart,
    coalesce(t.wanted, 0)::bigint as wanted, open.running, failed.failing, open.outdated, failed.last_error, d.updated_at
from slotwise.daemon d
    left join slotwise.daemon_target t on t.daemon = d.name,
    lateral (
        select count(*) as running, count(*) filter (where r.revision <> d.revision) as outdated
        from slotwise.daemon_run r
        where r.daemon = d.name
            and (select true from slotwise.assignment a where (a.worker, a.id) = (r.worker, r.assignment))
    ) open,
    lateral (
        select count(*) as failing, (array_agg(r.error order by r.started_at desc))[1] as last_error
        from slotwise._failing_daemon_run r where r.daemon = d.name
    ) failed;

comment on view slotwise.daemons is
    'Each daemon, and on how many workers it is wanted, running, failing, or still running an earlier definition.';

create or replace view slotwise.schedules as
select name, cron, timezone, job, next_run_at, last_run_at, last_job_id, error from slotwise.schedule;

comment on view slotwise.schedules is 'Each schedule with its next and last firing, or the error that keeps it from firing.';
