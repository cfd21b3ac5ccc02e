-- Reads a job from a JSON object that is keyed like enqueue's arguments.

-- Immutable, so that a session reads the catalog once and not for each job. A migration replaces the caller too.
create or replace function slotwise._enqueue_arguments(type_like text) returns text[]
language plpgsql immutable as $$
begin
    return array(
        select split_part(argument, ' ', 1)
        from string_to_table(replace(pg_get_function_identity_arguments('slotwise.enqueue'::regproc), '"', ''), ', ') argument
        where argument like '% ' || type_like);
end $$;

-- Places count from 1. It is quicker than jsonb_array_elements, which copies the whole list first.
create or replace function slotwise._jobs_by_place(jobs jsonb) returns table (job jsonb, place int)
language sql immutable as $$
    select jobs -> (place - 1), place from (select generate_series(1, jsonb_array_length(jobs))) as places (place) offset 0
$$;

-- Postgres reads "1,5 hours" as a day and five hours.
create or replace function slotwise._is_interval_with_comma(key text, value jsonb) returns boolean
language plpgsql stable as $$
begin
    return key = any (slotwise._enqueue_arguments(type_like => 'interval'))
        and jsonb_typeof(value) = 'string' and value::text ~ '[0-9],[0-9]';
end $$;

create or replace function slotwise._job_from_json(options jsonb) returns slotwise.job
language plpgsql as $$
declare
    arguments constant text[] := slotwise._enqueue_arguments(type_like => '%');
    texts constant text[] := slotwise._enqueue_arguments(type_like => 'text');
    job slotwise.job;
    delay interval;
    preemptible boolean;
    sticky_homes int;
    key text;
    value jsonb;
begin
    if jsonb_typeof(options) is distinct from 'object' then
        perform slotwise._refuse('a job', 'must be a JSON object such as {"kind": "send_mail", "payload": {}}');
    end if;
    for key, value in select * from jsonb_each(options) loop
        if key = any (texts) then
            if jsonb_typeof(value) in ('object', 'array') then
                perform slotwise._refuse(key, format('must be text, not a JSON %s', jsonb_typeof(value)));
            end if;
        elsif key <> all (arguments) then
            perform slotwise._refuse(slotwise._quoted(key), 'is not an argument of enqueue' || coalesce(
                '; did you mean ' || slotwise._closest(key, arguments) || '?', ''));
        elsif jsonb_typeof(value) = 'string' and slotwise._is_interval_with_comma(key, value) then
            perform slotwise._refuse(key, format(
                'cannot be %s: a comma in a number is ambiguous; write it as in "1.5 hours"', slotwise._quoted(value #>> '{}')));
        end if;
        -- Data frames write whole numbers as 3.0.
        if jsonb_typeof(value) = 'number' and key <> all (texts) then
            value := to_jsonb(trim_scale(value::numeric));
        end if;
        begin
            if key = 'delay' then
                delay := value #>> '{}';
            elsif key = 'run_at' then
                job.run_at := slotwise._parse_time(value #>> '{}');
            elsif key = 'preemptible' then
                preemptible := value #>> '{}';
            elsif key = 'sticky_homes' then
                sticky_homes := value #>> '{}';
            else
                job := jsonb_populate_record(job, jsonb_build_object(key, value));
            end if;
        exception when data_exception then
            perform slotwise._refuse(key, format('cannot be %s: %s',
                slotwise._left(value::text, 80), slotwise._left(sqlerrm, 200)));
        end;
    end loop;
    job.parsed := slotwise._options_in_parsed(preemptible, options ->> 'gang_within', sticky_homes);
    if options ?| '{batch, after_batch, run_if}' then
        perform slotwise._check_batch_options(options ->> 'batch', options ->> 'after_batch', options ->> 'run_if', job.depends_on);
    end if;
    if options ? 'on_conflict' then
        perform slotwise._check_on_conflict(options ->> 'on_conflict', job.unique_key);
    end if;
    return slotwise._validated(slotwise._without_defaults(job), delay);
end $$;
