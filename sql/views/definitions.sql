-- Daemons and schedules.

create or replace view slotwise.daemons as
select d.name, d.kind, d.payload, d.queue, d.requires, coalesce(d.slots, 1) as slots, d.resources, d.restart,
    coalesce(t.wanted, 0)::bigint as wanted, runs.*, d.updated_at
from slotwise.daemon d
    left join slotwise.daemon_target t on t.daemon = d.name,
    lateral (
        select count(*) filter (where open) as running, count(*) filter (where failing) as failing,
            count(*) filter (where open and r.revision <> d.revision) as outdated,
            (array_agg(r.error order by r.started_at desc) filter (where failing))[1] as last_error
        from slotwise.daemon_run r, lateral (
            select
                exists (select from slotwise.assignment a where (a.worker, a.id) = (r.worker, r.assignment)),
                -- It last ended in an error, and has not stayed up for a minute since.
                r.error is not null and r.revision = d.revision and (r.ending is not null or r.quick_ends > 0
                    and r.started_at > statement_timestamp() - interval '1 minute')
                    and exists (select from slotwise.worker w where w.id = r.worker and w.ended_at is null)
        ) as judged (open, failing)
        where r.daemon = d.name
    ) runs;

comment on view slotwise.daemons is
    'Each daemon, and on how many workers it is wanted, running, failing, or still running an earlier definition.';

create or replace view slotwise.schedules as
select name, cron, timezone, job, next_run_at, last_run_at, last_job_id, error from slotwise.schedule;

comment on view slotwise.schedules is 'Each schedule with its next and last firing, or the error that keeps it from firing.';
