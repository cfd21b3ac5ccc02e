-- Schedule definitions. What is accepted here can fire.

create or replace function slotwise._check_scheduled_job(job jsonb) returns void
language plpgsql as $$
begin
    begin
        perform slotwise._check_parents_exist((slotwise._job_from_json(job)).depends_on);
        perform slotwise._check_size(part, octet_length((job -> part)::text)) from unnest('{payload, metadata}'::text[]) part;
    exception when invalid_parameter_value or program_limit_exceeded or no_data_found then
        raise using errcode = sqlstate, message = 'job: ' || sqlerrm;
    end;
    if coalesce(job ->> 'run_at', job ->> 'delay') is not null then
        perform slotwise._refuse('job', 'must have no run_at or delay: the schedule says when it runs');
    elsif coalesce(job ->> 'batch', job ->> 'after_batch') is not null then
        perform slotwise._refuse('job', 'must have no batch or after_batch, since every firing would share it; '
            'schedule a job that enqueues the batch');
    end if;
end $$;

-- The zone of a schedule, which its expression may name in place of the argument.
create or replace function slotwise._schedule_zone(cron text, timezone text) returns text
language plpgsql as $$
declare
    given constant text := slotwise._zone_name('timezone', coalesce(timezone, 'UTC'));
    own text := slotwise._cron_zone(cron);
begin
    if own is null then
        return given;
    end if;
    own := slotwise._zone_name('cron: CRON_TZ', own);
    if given not in ('UTC', own) then
        perform slotwise._refuse('cron', format('names the zone %s, but timezone is %s; give one of them', own, given));
    end if;
    return own;
end $$;

create or replace function slotwise.put_schedule(name text, cron text, job jsonb, timezone text = 'UTC') returns void
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    now constant timestamptz := clock_timestamp();
    zone text;
    reading record;
    first_firing timestamptz;
begin
    perform slotwise._check_name('name', name), slotwise._check_name('cron', cron);
    zone := slotwise._schedule_zone(cron, timezone);
    begin
        select slotwise._parse_cron(cron, as_first_release => false) as parsed, null::text as caveat into reading;
    exception when invalid_parameter_value then
        -- An application that puts its schedules at each start must still start after an upgrade.
        if not exists (select from slotwise.schedule s where (s.name, s.cron, s.timezone) = (name, cron, zone)) then
            raise;
        end if;
        select * into reading from slotwise._parse_earlier_cron(cron);
        perform slotwise._warn(reading.caveat);
    end;
    first_firing := slotwise._next_firing(reading.parsed, zone, now);
    if first_firing is null then
        perform slotwise._refuse('cron', format('%s names a time that never comes in %s', slotwise._quoted(cron), zone));
    end if;
    perform slotwise._check_scheduled_job(job);

    -- A new job for the same times keeps its place, so that putting a schedule at each start misses no firing.
    update slotwise.schedule s set job = job, parsed = reading.parsed, caveat = reading.caveat, error = null, review_at = default
    where (s.name, s.cron, s.timezone) = (name, cron, zone)
        and ((s.parsed).expression is null or s.parsed = reading.parsed);
    if not found then
        insert into slotwise.schedule (name, cron, timezone, job, covered_until, next_run_at, parsed, caveat)
        values (name, cron, zone, job, now, first_firing, reading.parsed, reading.caveat)
        on conflict on constraint schedule_pkey do update
        set (cron, timezone, job, covered_until, next_run_at, parsed, caveat, error, review_at) = (
            excluded.cron, excluded.timezone, excluded.job, now, first_firing, excluded.parsed, excluded.caveat, null, default);
    end if;
    perform slotwise._publish('sweep');
end $$;

comment on function slotwise.put_schedule is
    'Enqueues "job" once per firing of a cron expression: five fields, six with seconds first, or a nickname such as @daily.';

create or replace function slotwise.drop_schedule(name text) returns boolean
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    delete from slotwise.schedule s where s.name = name;
    return found;
end $$;

comment on function slotwise.drop_schedule is 'Removes a schedule, but not the jobs it has made. False if there was none.';
