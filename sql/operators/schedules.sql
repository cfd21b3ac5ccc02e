-- Schedule definitions. Only schedulers parse cron; here the fields are merely counted.

create or replace function slotwise.put_schedule(name text, cron text, job jsonb, timezone text = 'UTC') returns void
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    fields constant int := (select count(*) from regexp_matches(left(cron, 256), '\S+', 'g'));
    zone text := 'UTC';
begin
    perform slotwise._check_name('name', name), slotwise._check_name('cron', cron);
    if fields not in (5, 6) then
        perform slotwise._refuse('cron',
            format('%s has %s fields; it needs five, or six with seconds first', slotwise._quoted(cron), fields));
    end if;
    if timezone <> 'UTC' then
        select z.name into zone from pg_timezone_names z
        where lower(z.name) = lower(timezone) and z.name !~ '^(posix|right/|localtime$|Factory$)';
        if not found then
            perform slotwise._refuse('timezone',
                format('%s is not the name of a zone, such as Europe/Berlin', slotwise._quoted(timezone)));
        end if;
    end if;
    begin
        perform slotwise._job_from_json(job);
        perform slotwise._check_size(part, octet_length((job -> part)::text)) from unnest('{payload, metadata}'::text[]) part;
    exception when invalid_parameter_value or program_limit_exceeded then
        raise using errcode = sqlstate, message = 'job: ' || sqlerrm;
    end;
    if coalesce(job ->> 'run_at', job ->> 'delay') is not null then
        perform slotwise._refuse('job', 'must have no run_at or delay: the schedule says when it runs');
    end if;

    -- A new job for the same times keeps its place, so that putting a schedule at each start misses no firing.
    update slotwise.schedule s set job = job where (s.name, s.cron, s.timezone) = (name, cron, zone);
    if not found then
        insert into slotwise.schedule values (name, cron, zone, job, clock_timestamp())
        on conflict on constraint schedule_pkey do update
        set (cron, timezone, job, covered_until, next_run_at, error)
            = (excluded.cron, excluded.timezone, excluded.job, excluded.covered_until, null, null);
    end if;
    perform slotwise._publish('sweep');
end $$;

comment on function slotwise.put_schedule is
    'Enqueues "job" once per firing of a cron expression: five fields, or six with seconds first.';

create or replace function slotwise.drop_schedule(name text) returns boolean
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    delete from slotwise.schedule s where s.name = name;
    return found;
end $$;

comment on function slotwise.drop_schedule is 'Removes a schedule, but not the jobs it has made. False if there was none.';
