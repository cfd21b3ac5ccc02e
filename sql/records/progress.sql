-- How far a job has got, by its own account.

create or replace function slotwise.set_progress(worker uuid, assignment bigint, progress jsonb) returns boolean
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    held slotwise.assignment;
begin
    perform slotwise._check_limit('progress', octet_length(progress::text), 8 * 1024, 'bytes');
    held := slotwise._keep_open(worker, assignment);
    if held.id is not null then
        insert into slotwise.progress values (held.job_id, held.member, clock_timestamp(), progress)
        on conflict on constraint progress_pkey do update set set_at = excluded.set_at, value = excluded.value;
    end if;
    return held.id is not null;
end $$;

comment on function slotwise.set_progress is
    'Replaces jobs.progress, with at most 8 KiB. False, with nothing stored, unless this worker holds the assignment.';
