-- What is left of a migration's second part.

create or replace view slotwise._migration_problem (problem, detail) as
select 'unfinished_migration', format(
    'the migration has yet to %s, and everything works meanwhile; unless it is still running, run: slotwise migrate',
    string_agg(
        case work when 'index' then 'build the index ' when 'fill' then 'fill in ' else 'drop ' end || name,
        ', then ' order by work, name))
from slotwise.migration_step having count(*) > 0;
