-- What keeps schedulers from their work.

create or replace view slotwise._scheduler_problem (problem, detail) as
select 'no_scheduler', 'no scheduler is running, so no job is placed; to start one, run: slotwise scheduler'
where not exists (select from slotwise.schedulers where alive)
union all
-- Replicas mostly fail alike, so the one that has failed longest speaks for all.
(select distinct on (f.chore) case f.chore when 'rounds' then 'failing_round' else 'failing_sweep' end, format(
    '%s failed for %s s on scheduler %s: %s; it keeps trying, so remove the cause that this error names; '
    'to look for others, run: slotwise doctor',
    case f.chore when 'rounds' then 'rounds, which place jobs, have' else format('the sweep "%s" has', f.chore) end,
    f.seconds, s.name, slotwise._left(f.error, 500))
from slotwise._scheduler s, jsonb_to_recordset(s.failing_chores) as f (chore text, seconds bigint, error text)
where s.alive
order by f.chore, f.seconds desc, s.name)
union all
select 'malformed_note', format(
    'schedulers cannot read %s of the planner''s notes for pool %s, so turns or reservations may be out of order: %s; '
    'as the owner of the schema, run: delete from slotwise.planner_note where error is not null',
    count(*), pool, slotwise._left(min(error), 200))
from slotwise.planner_note where error is not null group by pool;
