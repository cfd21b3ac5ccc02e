-- Postgres refuses to update or delete in a published table whose rows it cannot identify. Some tables have no key, which
-- would slow every job or make writers wait. Their whole row is the identity, which costs only under logical decoding.

create or replace view slotwise._unidentified_table as
select c.oid::regclass as name,
    exists (select from pg_publication_tables t where (t.schemaname, t.tablename) = ('slotwise', c.relname)) as is_published
from pg_class c
where c.relnamespace = 'slotwise'::regnamespace and c.relkind = 'r' and c.relpersistence = 'p' and c.relreplident = 'd'
    and not exists (select from pg_index i where i.indrelid = c.oid and i.indisprimary);

create or replace function slotwise._identify_rows(name regclass) returns void
language plpgsql as $$
begin
    execute format('alter table %s replica identity full', name);
end $$;
