-- The one place that says what an open attempt holds, for `usage`, `queues.held`, `workers` and `devices`.

-- `resources` is in thousandths, and null if the job asks for none. A share by memory counts as that fraction of its device.
create or replace view slotwise._holding as
select a.worker, a.id as assignment, a.job_id, a.member, a.assigned_at, a.queue, j.tenant, j.slots,
    j.resources, a.of_daemon, a.devices,
    case when a.devices is not null then
        (select s.fractions from slotwise.device_share s where (s.job_id, s.assignment) = (a.job_id, a.id))
    end as shares
from slotwise.assignment a, lateral (
    select j.tenant, coalesce(j.slots, 1) as slots,
        nullif(j.parsed -> 'resources', '{}') || coalesce(case when a.devices is not null then
            (select s.amounts from slotwise.device_share s where (s.job_id, s.assignment) = (a.job_id, a.id))
        end, '{}') as resources
    from slotwise.job j where j.id = a.job_id offset 0
) j;

-- Among amounts, `slots` and `members` mean what they say, so resources of those names are told apart.
create or replace view slotwise._renamed_resource (name, shown_as) as
values ('slots', 'resource.slots'), ('members', 'resource.members');

-- By queue and name, in whole units. A name has a row for each set of attempts that are alike.
create or replace view slotwise._held_amount as
select alike.queue, alike.of_daemon, part.name, part.amount
from (
    select queue, of_daemon, resources, count(*) as attempts, sum(slots) as slots from slotwise._holding group by 1, 2, 3
) alike, lateral (
    select 'slots', alike.slots
    union all
    select coalesce(renamed.shown_as, r.key), r.value::numeric * 0.001 * alike.attempts
    from jsonb_each_text(alike.resources) r left join slotwise._renamed_resource renamed on renamed.name = r.key
) as part (name, amount);

-- Sums of shares are rounded, here and in other views, so that three thirds are 1.
-- As part of `queues`, it would have that view compiled once some 10,000 jobs run.
create or replace function slotwise._held_by_queue() returns table (queue text, held jsonb)
language plpgsql stable security definer rows 100 set enable_seqscan = on as $$
begin
    return query
    select total.queue, jsonb_object_agg(total.name, total.amount)
    from (select h.queue, h.name, trim_scale(round(sum(h.amount), 9)) as amount from slotwise._held_amount h group by 1, 2) total
    where total.amount > 0 group by 1;
end $$;
