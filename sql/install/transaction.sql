begin;

{begin}
do $install$
declare
    installed constant int := (select coalesce(max(version), 0) from slotwise.migration);
begin
if installed >= {revision} then
    return;
end if;

execute $lock$
{lock}$lock$;

{migrations}
execute $definitions$
{definitions}$definitions$;

-- Empty tables need no second part.
if installed = 0 then
    execute $indexes$
{large_indexes}$indexes$;
    delete from slotwise.migration_step;
end if;
end $install$;

commit;
