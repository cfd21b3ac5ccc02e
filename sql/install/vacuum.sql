-- Retention leaves a dead row in these for each job, faster than autovacuum at its default pace removes them. They can
-- be large, so their vacuum still pauses, for a tenth as long. A table that has a pace of its own keeps it.
create or replace function slotwise._hasten_vacuum() returns void
language plpgsql as $$
declare
    name regclass;
begin
    for name in
        select c.oid from pg_class c
        where c.relnamespace = 'slotwise'::regnamespace and c.relname in ('job', 'history', 'unique_key', 'dependency')
            and not exists (select from pg_options_to_table(c.reloptions) where option_name like 'autovacuum_vacuum_cost%')
    loop
        execute format('alter table %s set (autovacuum_vacuum_cost_delay = 0.2)', name);
    end loop;
end $$;
