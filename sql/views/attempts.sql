-- Attempts, open or ended.

create or replace view slotwise.attempts as
select
    a.assignment, a.job_id, a.attempt, a.member, a.worker, a.outcome, a.assigned_at, a.finished_at, a.error,
    (select coalesce(j.slots, 1) from slotwise.job j where j.id = a.job_id) as slots,
    coalesce(a.devices, '{}') as devices, a.worker_id, a.deadline, a.stop,
    (select e.status from slotwise.exit e where (e.job_id, e.attempt, e.member) = (a.job_id, a.attempt, coalesce(a.member, 0)))
        as exit_status,
    case when coalesce(a.outcome, a.stop) = 'preempted' then
        (select p.preempted_by from slotwise.preemption p where (p.job_id, p.attempt) = (a.job_id, a.attempt))
    end as preempted_by,
    coalesce(case when a.devices is not null then
        (select s.fractions from slotwise.device_share s where (s.job_id, s.assignment) = (a.job_id, a.assignment))
    end, '{}') as shares
from (
    select a.id as assignment, a.job_id, a.attempt, case when a.in_gang then a.member::int end as member,
        (select w.name from slotwise.worker w where w.id = a.worker) as worker, null::text as outcome, a.assigned_at,
        null::timestamptz as finished_at, null::text as error, a.devices, a.worker as worker_id, a.deadline,
        (select s.reason::text from slotwise.stop s where (s.worker, s.assignment) = (a.worker, a.id)
        order by s.requested_at limit 1) as stop
    from slotwise.assignment a
    union all
    select h.assignment, h.job_id, h.attempt, h.member::int, h.worker, h.outcome::text, h.assigned_at, h.finished_at, h.error,
        h.devices, null, null, null
    from slotwise.history h where h.outcome is not null
) a;

comment on view slotwise.attempts is
    'Every assignment of a job or gang member. While it is open, outcome is null and worker_id, deadline and stop are set.';
