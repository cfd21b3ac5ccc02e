-- Each concern has a private view in sql/health. A detail says what is wrong and then what to do, and a command or
-- statement that does it comes last, after "run: ". Every rule reads a bounded number of jobs and no unlogged table.

create or replace view slotwise.health as
select problem, detail from slotwise._scheduler_problem
union all select problem, detail from slotwise._worker_problem
union all select 'broken_schedule', detail from slotwise._schedule_problem
union all select problem, detail from slotwise._migration_problem
union all select problem, detail from slotwise._snapshot_problem;

comment on view slotwise.health is 'Problems that need an operator, each with its remedy. Empty when all is well.';
