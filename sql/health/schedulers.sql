-- What keeps schedulers from their work.

create or replace view slotwise._scheduler_problem (problem, detail) as
select 'no_scheduler', 'no scheduler is running, so no job is placed; to start one, run: slotwise scheduler'
where not exists (select from slotwise.schedulers where alive);
