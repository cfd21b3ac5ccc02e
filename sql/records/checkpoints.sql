-- Named values that a job keeps from one attempt to the next. The members of a gang share them.

create or replace function slotwise.save_checkpoint(worker uuid, assignment bigint, name text, value jsonb) returns boolean
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    held slotwise.assignment;
begin
    perform slotwise._check_name('the name of a checkpoint', name),
        slotwise._check_size('the value of checkpoint ' || slotwise._quoted(name), octet_length(value::text));
    held := slotwise._keep_open(worker, assignment);
    if held.id is not null then
        insert into slotwise.checkpoint values (held.job_id, name, coalesce(value, 'null'))
        on conflict on constraint checkpoint_pkey do update set value = excluded.value;
    end if;
    return held.id is not null;
end $$;

comment on function slotwise.save_checkpoint is
    'Stores or replaces a named value of at most 16 MiB for the job''s later attempts. False, with nothing stored, unless '
    'this worker holds the assignment.';

-- In SQL, because PL/pgSQL cannot have an argument and a column of one name.
create or replace function slotwise.checkpoints(job_id bigint, name text = null) returns table (name text, value jsonb)
language sql stable security definer as $$
    select slotwise._check_job_exists(job_id);
    select c.name, c.value from slotwise.checkpoint c where c.job_id = checkpoints.job_id and checkpoints.name is null
    union all
    select c.name, c.value from slotwise.checkpoint c where (c.job_id, c.name) = (checkpoints.job_id, checkpoints.name)
    order by 1
$$;

comment on function slotwise.checkpoints is 'A job''s checkpoints by name, or only the one that is named.';
