begin;

{begin}
do $install$
declare
    recorded constant int := (select max(version) from slotwise.migration);
    installed int := coalesce(recorded, 0);
begin
-- A restore of the schema alone leaves no record, and may be from before the second part of a migration had ended.
if recorded is null and to_regclass('slotwise.job') is not null then
    installed := 1;
    if to_regproc('slotwise.schema_revision') is not null then
        installed := slotwise.schema_revision();
        insert into slotwise.migration_step (work, name) values ('clean_up', 'retired functions') on conflict do nothing;
    end if;
    insert into slotwise.migration (version) select generate_series(1, installed);
end if;

if installed >= {revision} then
    perform slotwise._mend();
    return;
end if;

execute $lock$
{lock}$lock$;

{migrations}
create or replace function slotwise._defined_revision() returns int language sql immutable as 'select {revision}';

execute $definitions$
{definitions}$definitions$;

-- Empty tables need no second part.
if installed = 0 then
    perform slotwise._identify_rows(name) from slotwise._unidentified_table;
    perform slotwise._hasten_vacuum();
    execute $indexes$
{large_indexes}$indexes$;
    delete from slotwise.migration_step;
end if;
end $install$;

commit;
