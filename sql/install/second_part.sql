-- The second part of the migration. Run each statement outside a transaction, and run them all again after a failure.
select slotwise._resume_migration({revision});

drop index concurrently if exists slotwise.abandoned_index;

{large_indexes}
-- The first lock holds up no traffic, and makes an autovacuum give way. The second holds it up for an instant.
do $$
declare
    name regclass;
begin
    foreach name in array array(select t.name from slotwise._unidentified_table t) loop
        execute format('lock table %s in share update exclusive mode', name);
        set local lock_timeout = '250ms';
        perform slotwise._identify_rows(name);
        commit;
    end loop;
end $$;

-- Its locks hold up no traffic either.
select slotwise._hasten_vacuum();

-- The notice also ends the loop once its client has gone.
do $$ begin
    while slotwise._continue_filling() loop
        commit;
        raise notice 'filled in some rows';
    end loop;
end $$;

{retired}
delete from slotwise.migration_step where work = 'clean_up';
