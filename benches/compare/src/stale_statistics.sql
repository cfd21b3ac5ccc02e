do $$
declare
    name regclass;
begin
    for name in select oid from pg_class where relnamespace = 'slotwise'::regnamespace and relkind = 'r' loop
        execute format('alter table %1$s set (autovacuum_enabled = off); analyze %1$s', name);
    end loop;
end $$
