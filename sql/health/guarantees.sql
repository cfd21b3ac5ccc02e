-- Guarantees that together pass what their pool's workers have. A pool with no worker may just be scaled to zero.

create or replace view slotwise._excess_guarantees (problem, detail) as
select 'excess_guarantees', format(
    'the guarantees of %s in pool %s add up to %s, and its workers have %s, so a queue may not get its own back; '
    'start more workers or, to lower the largest, run: select slotwise.configure_queue(%L, guarantee => %L);',
    slotwise._quoted(promised.resource), slotwise._quoted(promised.pool), promised.amount, capacity.amount, largest.queue,
    (select case
        when largest.amount > promised.amount - capacity.amount
        then q.guarantee || jsonb_build_object(promised.resource, trim_scale(largest.amount - promised.amount + capacity.amount))
        else q.guarantee - promised.resource
    end from slotwise.queue q where q.name = largest.queue))
from (select pool, resource, trim_scale(sum(amount)) as amount from slotwise._guaranteed_amount group by 1, 2) promised,
    lateral (
        select trim_scale(sum(case promised.resource
            when 'slots' then w.slots
            else coalesce((w.resources ->> coalesce(
                (select r.name from slotwise._renamed_resource r where r.shown_as = promised.resource), promised.resource
            ))::numeric * 0.001, 0)
        end)) as amount
        from slotwise.worker w where w.pool = promised.pool and w.ended_at is null and w.taken_over_at is null
    ) capacity,
    lateral (
        select g.queue, g.amount from slotwise._guaranteed_amount g
        where (g.pool, g.resource) = (promised.pool, promised.resource) order by g.amount desc, g.queue limit 1
    ) largest
where promised.amount > capacity.amount;
