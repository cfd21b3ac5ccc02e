-- What queues are guaranteed, in whole units and by the names of `queues.held`.

create or replace view slotwise._guaranteed_amount as
select q.pool, q.name as queue, g.key as resource, trim_scale(g.value::numeric * 0.001) as amount
from slotwise.queue q, jsonb_each_text(q.quotas -> 'guarantee') g where q.quotas ? 'guarantee';

-- For the metrics. The view `queues` has them as they were written.
create or replace function slotwise._guarantees() returns table (queue text, amounts jsonb)
language sql stable security definer as $$
    select g.queue, jsonb_object_agg(g.resource, g.amount) from slotwise._guaranteed_amount g group by g.queue
$$;
