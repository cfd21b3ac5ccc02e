-- The second part of the migration. Run each statement outside a transaction, and run them all again after a failure.
select slotwise._resume_migration({revision});

drop index concurrently if exists slotwise.abandoned_index;

{large_indexes}
-- The notice also ends the loop once its client has gone.
do $$ begin
    while slotwise._continue_filling() loop
        commit;
        raise notice 'filled in some rows';
    end loop;
end $$;

{retired}
delete from slotwise.migration_step where work = 'clean_up';
