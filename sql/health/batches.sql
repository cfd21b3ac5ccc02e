-- Waiters that can never run. They stay while others come and go, so they are soon among the oldest.

create or replace view slotwise._circular_wait (problem, detail) as
select 'circular_wait', circle.detail || '; ' || circle.remedy
from (
    select distinct on (w.batch) w.job_id
    from (
        select w.job_id, w.batch from slotwise.waiter w
        where coalesce(w.batch is not null and w.stage = 'waiting', false) order by w.job_id limit 100
    ) w
    where (select true from slotwise.deferred_item d where d.job_id = w.job_id)
    order by w.batch, w.job_id
) oldest, slotwise._describe_circle(oldest.job_id) circle
where circle.detail is not null
order by oldest.job_id limit 1;
