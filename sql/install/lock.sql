-- Holds off rounds, and locks the views that are about to be replaced. Readers lock a view before what it is built on,
-- so the same order keeps a migration from deadlocking with them. All these waits share half a second.
do $$
declare
    give_up_at constant timestamptz := clock_timestamp() + interval '500 milliseconds';
    table_timeout constant text := current_setting('lock_timeout');
    view regclass;
begin
    perform pg_advisory_xact_lock(x'736c6f74'::int, 2);
    for view in
        select c.oid from pg_class c where c.relnamespace = 'slotwise'::regnamespace and c.relkind = 'v' order by c.oid desc
    loop
        perform set_config('lock_timeout',
            greatest(ceil(1000 * extract(epoch from give_up_at - clock_timestamp())), 1) || 'ms', true);
        -- It changes nothing. LOCK would also take every table that the view reads.
        execute format('alter view %s reset (check_option)', view);
    end loop;
    perform set_config('lock_timeout', table_timeout, true);
end $$;
