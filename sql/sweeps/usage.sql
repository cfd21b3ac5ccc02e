-- Moves the time on meters into usage_hour, and removes the hours that are too old. Only these sweeps change either.

create or replace function slotwise._count_usage(readings slotwise._meter_reading[]) returns void
language plpgsql as $$
begin
    insert into slotwise.usage_hour as counted
    select u.hour, slotwise._hash(row(u.pool, u.queue, u.tenant, u.resource)::text), u.pool, u.queue, u.tenant, u.resource,
        trim_scale(u.seconds)
    from slotwise._usage_of(readings) u where u.seconds <> 0
    on conflict on constraint usage_hour_pkey do update set seconds = counted.seconds + excluded.seconds;

    delete from slotwise.meter where ctid = any (array(select r.place from unnest(readings) r where r.has_ended));
    -- The time of the statement is what each of these read.
    update slotwise.meter set counted_until = statement_timestamp()
    where ctid = any (array(select r.place from unnest(readings) r where not r.has_ended and r.held_until > r.counted_until));
end $$;

-- A running attempt is counted once an hour, which is enough to keep the view from splitting its whole time at each read.
create or replace function slotwise._sweep_usage(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    this_hour constant timestamptz := date_trunc('hour', statement_timestamp(), 'UTC');
    reading slotwise._meter_reading;
    due slotwise._meter_reading[] := '{}';
    hours bigint;
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    for reading in
        select * from slotwise._meter_reading m
        where (m.job_id, m.assignment) > (slotwise._number_in(after, 0), slotwise._number_in(after, 1))
        order by m.job_id, m.assignment limit max_rows
    loop
        hours := greatest(ceil(date_part('epoch', reading.held_until - reading.counted_until) / 3600), 1);
        step.rows := step.rows + hours;
        step.bytes := step.bytes + hours * pg_column_size(reading.resources);
        if reading.has_ended or reading.counted_until < this_hour then
            due := due || reading;
        end if;
        if step.rows >= max_rows or step.bytes >= max_bytes then
            step.resume_at := jsonb_build_array(reading.job_id, reading.assignment);
            exit;
        end if;
    end loop;
    step.changed := cardinality(due);
    if step.changed > 0 then
        perform slotwise._count_usage(due);
    end if;
    return step;
end $$;

-- An hour goes once all of it is 400 days old.
create or replace function slotwise._sweep_old_usage(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    removed bigint;
begin
    delete from slotwise.usage_hour where ctid = any (array(
        select u.ctid from slotwise.usage_hour u where u.hour < statement_timestamp() - make_interval(hours => 400 * 24 + 1)
        order by u.hour limit max_rows for update skip locked));
    get diagnostics removed = row_count;
    return slotwise._page_done(removed, max_rows, removed, '[]');
end $$;
