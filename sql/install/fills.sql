-- The passes that migrations name in `migration_step`.

-- The first release retried a job whose parent it had removed. Those that still wait are cancelled.
create or replace function slotwise._fill_orphans(after bigint) returns bigint
language plpgsql as $$
declare
    started constant timestamptz := clock_timestamp();
    jobs cursor for select j.id, j.depends_on is not null as has_parents from slotwise.job j where j.id > after order by j.id;
    rows bigint := 0;
    parent bigint;
begin
    for job in jobs loop
        rows := rows + 1;
        if job.has_parents and slotwise._final_state(job.id) is null then
            parent := slotwise._removed_parent(job.id);
            perform slotwise._end_waiting(array[job.id], 'cancelled', slotwise._describe_parent(parent, null))
            where parent is not null;
        end if;
        if (job.has_parents or rows % 100 = 0) and slotwise._budget_is_spent(rows, 0, started) then
            return job.id;
        end if;
    end loop;
    return null;
end $$;
