-- What the queued jobs need.

create or replace view slotwise.demand as
select r.pool, j.queue, j.kind, j.requires, coalesce(j.slots, 1) as slots, j.resources, j.gang,
    coalesce(j.gang_spread, false) as gang_spread, sum(c.waiting)::bigint as waiting, r.reason,
    (array_agg(r.detail order by c.first_job))[1] as detail, statement_timestamp() - min(c.since) as oldest_wait,
    min(c.first_job) as example_job, j.parsed ->> 'gang_within' as gang_within
from slotwise._count_ready(true) c,
    lateral (select * from slotwise.job j where j.id = c.first_job offset 0) j,
    lateral (select * from slotwise._waiting_reason r where r.job_id = c.first_job offset 0) r
group by r.pool, j.queue, j.kind, j.requires, j.slots, j.resources, j.gang, j.gang_spread, j.parsed ->> 'gang_within', r.reason;

comment on view slotwise.demand is 'Queued jobs, grouped by what they need and why they wait: the input of an autoscaler.';
