-- A heartbeat writes its own row, which no round, sweep or report locks.

create or replace function slotwise.heartbeat(
    worker uuid, usage jsonb = null,
    out status text, out stop bigint[], out next_in interval, out taken_over boolean, out epoch bigint
)
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    self record;
    measured jsonb;
    utilisation numeric;
begin
    if usage <> 'null' then
        measured := slotwise._parse_resources('usage', usage);
    end if;
    select w.end_reason, w.resources, w.condition, w.overloaded, w.drained, w.busy_above, w.taken_over_at, w.name,
        least(w.unhealthy_after, w.evict_after) as patience
    into self from slotwise._worker w where w.id = worker;

    stop := '{}';
    epoch := slotwise._epoch_number();
    next_in := greatest(least(coalesce(self.patience, '9 seconds'), '9 seconds') / 3, '10 milliseconds');
    taken_over := self.taken_over_at is not null;
    if not found or self.end_reason is not null then
        status := case when slotwise._is_replaced(worker, self.name) then 'replaced' else 'evicted' end;
        return;
    elsif taken_over and slotwise._retire_if_empty(worker) then
        status := 'replaced';
        return;
    end if;
    status := case when self.drained or taken_over then 'draining' else 'active' end;

    if measured is null then
        update slotwise.heartbeat h set heard_at = clock_timestamp() where h.worker = worker;
    else
        select max(used.value::numeric / nullif((self.resources ->> used.key)::numeric, 0))
        into utilisation from jsonb_each_text(measured) used;
        update slotwise.heartbeat h set heard_at = clock_timestamp(), usage = measured, utilisation = utilisation
        where h.worker = worker;
    end if;
    if self.condition = 'unhealthy'
        or measured is not null and self.overloaded <> coalesce(utilisation >= self.busy_above, false) then
        perform slotwise._publish('worker', subject => worker);
    end if;

    stop := array(select distinct s.assignment from slotwise._open_stop s where s.worker = worker order by 1);
end $$;

comment on function slotwise.heartbeat is
    'Keeps a worker alive. Answers active, draining, evicted or replaced, the assignments to stop, when to call next, '
    'whether this life was taken over, and an epoch: when that changes, receive again from 0.';
