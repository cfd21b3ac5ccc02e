-- Records how commands exited, just before a report closes their assignments. The lock makes sure that it will.
create or replace function slotwise._record_exits(holder uuid, assignments bigint[], statuses int[]) returns void
language plpgsql as $$
declare
    status_of constant jsonb := slotwise._by_assignment('exit_statuses', assignments, statuses);
begin
    if status_of is not null then
        insert into slotwise.exit
        select a.job_id, a.attempt, a.member, (status_of -> a.id::text)::int, clock_timestamp() from slotwise.assignment a
        where a.ctid = any ((select slotwise._held_rows(holder, assignments))::tid[]) and status_of ? a.id::text
        for update;
    end if;
end $$;
