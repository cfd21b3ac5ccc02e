-- Lets a queue that was moved start in its new pool, once none of its jobs runs in another.

create or replace function slotwise._sweep_moved_queues(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    page constant text[] := array(
        select m.name from slotwise.moved_queue m where m.name > slotwise._name_in(after, 0) order by m.name limit max_rows);
    locked text[];
    arrived bigint := 0;
begin
    if page <> '{}' then
        locked := array(select m.name from slotwise.moved_queue m where m.name = any (page) for update skip locked);
        delete from slotwise.moved_queue m
        where m.name = any (locked) and m.name not in (select name from slotwise._queue_in_two_pools);
        get diagnostics arrived = row_count;
    end if;
    if arrived > 0 then
        perform slotwise._publish('settings');
    end if;
    return slotwise._page_done(cardinality(page), max_rows, arrived, jsonb_build_array(page[cardinality(page)]));
end $$;
