-- The options in which the jobs of a list may differ, and still be checked and stored together. Each reader here gives
-- null for a value that it cannot vouch for. That job is then checked by itself, which names the fault if there is one.

-- Which options to read from each job. A guess from a sample, so that other lists pay nothing for each job. A wrong one
-- only costs time.
create or replace function slotwise._own_options(jobs jsonb) returns text[]
language plpgsql immutable as $$
declare
    size constant int := least(jsonb_array_length(jobs), 32);
    own text[];
begin
    if size < 4 then
        return '{}';
    end if;
    own := array(
        select option from (
            select option, count(*) as uses
            -- Unevenly spaced, so that it cannot fall in step with a pattern.
            from (select jobs -> floor((n + n * 0.618 % 1) * jsonb_array_length(jobs) / size)::int
                    from generate_series(0, size - 1) n offset 0) as sample (job),
                unnest('{concurrency_key, sticky_key, tenant, batch, after_batch, priority, run_at, delay, resources}'::text[]) option
            where job ? option group by option, job -> option
        ) seen
        -- A value that was seen once hints at many more. Resources take long to read, so only then if none came twice.
        group by option having case option when 'resources' then max(uses) else min(uses) end = 1);
    -- The options of these pairs are checked against each other.
    return own || case when own && '{batch, after_batch}' then '{batch, after_batch}'::text[] end
        || case when own && '{run_at, delay}' then '{run_at, delay}'::text[] end;
end $$;

-- Also true if the job does not have the option.
create or replace function slotwise._gives_a_name(job jsonb, option text, name text) returns boolean
language sql immutable as $$
    select name is null or slotwise._is_name(name) and jsonb_typeof(job -> option) not in ('object', 'array')
$$;

create or replace function slotwise._own_priority(job jsonb) returns int
language sql immutable as $$
    select case when slotwise._is_integer(job -> 'priority') then (job -> 'priority')::int end
$$;

create or replace function slotwise._own_run_at(run_at jsonb, delay jsonb) returns timestamptz
language plpgsql as $$
begin
    if jsonb_typeof(delay) = 'string' and slotwise._is_interval_with_comma('delay', delay) then
        return null;
    end if;
    return slotwise._due_time(slotwise._parse_time(run_at #>> '{}'), (delay #>> '{}')::interval);
exception when data_exception then
    return null;
end $$;

create or replace function slotwise._own_amounts(resources jsonb) returns jsonb
language plpgsql strict as $$
begin
    return slotwise._parse_resources('resources', resources);
exception when data_exception or program_limit_exceeded then
    return null;
end $$;
