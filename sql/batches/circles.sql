-- Jobs that wait for each other. Parents alone cannot form a circle, since each is older than its child, but with a
-- batch they can. Enqueuers cannot refuse one, since each may see only its own half.

-- A job of the waiter's batch that in turn waits for the waiter, or null. The jobs on the way are all blocked or, with
-- `among_ended`, have all ended without completing. It follows 20 at each turn, and gives up after 200.
create or replace function slotwise._circle_through(waiter bigint, among_ended boolean) returns bigint
language plpgsql stable as $$
declare
    awaited constant text := (select w.batch from slotwise.waiter w where w.job_id = waiter);
    wanted_stage constant slotwise.waiter_stage := case when among_ended then 'told' else 'waiting' end;
    reached bigint[] := array[waiter];
    reached_batches text[] := '{}';
    its_batch text;
begin
    for place in 1..200 loop
        exit when awaited is null or place > cardinality(reached);
        its_batch := (select j.batch from slotwise.jobs j where j.id = reached[place]);
        if its_batch = awaited then
            return reached[place];
        end if;
        reached := reached || array(
            select id from (
                (select d.child from slotwise.dependency d where d.parent = reached[place] limit 20)
                union
                (select w.job_id from slotwise.waiter w
                where w.batch = its_batch and w.stage <= wanted_stage and its_batch <> all (reached_batches) limit 20)
            ) as follower (id)
            where id <> all (reached) and case
                when among_ended then slotwise._final_state(id) <> 'completed'
                else (select d.parents_left > 0 from slotwise.deferred_item d where d.job_id = id)
            end);
        reached_batches := reached_batches || array_remove(array[its_batch], null);
    end loop;
    return null;
end $$;

-- Says so if a blocked waiter is on a circle, and is null otherwise.
create or replace function slotwise._describe_circle(waiter bigint, out detail text, out remedy text)
language plpgsql stable as $$
declare
    member constant bigint := slotwise._circle_through(waiter, among_ended => false);
begin
    if member is not null then
        detail := format('job %s waits for batch %s, whose job %s in turn waits for it, so neither can ever run', waiter,
            (select slotwise._quoted(w.batch) from slotwise.waiter w where w.job_id = waiter), member);
        remedy := format('enqueue job %s again outside that batch, and to cancel it, run: ', member)
            || slotwise._command('cancel', member::text);
    end if;
end $$;
