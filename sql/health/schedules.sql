-- Schedules that failed, or that are still read by an earlier release's rules.

create or replace view slotwise._schedule_problem as
select s.name, format('schedule %s %s', to_json(s.name), case
    when s.error is null then 'runs as an earlier release read it: ' || s.caveat
    else format('%s: %s; correct it with put_schedule, or to remove it, run: select slotwise.drop_schedule(%L)',
        case when s.next_run_at is null then 'cannot fire' else 'did not enqueue its job' end, s.error, s.name)
end) as detail, 'broken_schedule' as problem
from slotwise.schedule s
where s.error is not null or s.caveat is not null;
