-- What a migration has left to do, or has to mend.

create or replace view slotwise._migration_problem (problem, detail) as
select 'unfinished_migration', format(
    'the migration has yet to %s, and everything works meanwhile; unless it is still running, run: slotwise migrate',
    string_agg(
        case work when 'index' then 'build the index ' when 'fill' then 'fill in ' else 'drop ' end || name,
        ', then ' order by work, name))
from slotwise.migration_step having count(*) > 0
union all
select 'open_to_public', format(
    '%s functions and tables are open to PUBLIC, as after a restore without privileges, where each role also needs its '
    'level again from grant_access; to close them, run: slotwise migrate', count(*))
from slotwise._open_to_public having count(*) > 0;
