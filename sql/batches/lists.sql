-- Lets enqueue_many check and store the jobs of many small batches together, although their options differ in the names.

-- A guess from a sample, so that other lists pay nothing for each job. A wrong one only costs time.
create or replace function slotwise._has_many_batches(jobs jsonb) returns boolean
language plpgsql immutable as $$
begin
    if jsonb_array_length(jobs) < 8 then
        return false;
    end if;
    return (
        select count(distinct array[job ->> 'batch', job ->> 'after_batch']) > 2
        from (select jobs -> (jsonb_array_length(jobs) * eighth / 8) from generate_series(0, 7) eighth offset 0) as sample (job));
end $$;

-- The options with stand-ins for the names. Names that a check could refuse stay, so that it sees them.
create or replace function slotwise._without_batch_names(options jsonb) returns jsonb
language plpgsql immutable as $$
declare
    batch constant text := options ->> 'batch';
    after_batch constant text := options ->> 'after_batch';
begin
    return case
        when length(batch) not between 1 and 255 or length(after_batch) not between 1 and 255 or batch = after_batch
            or jsonb_typeof(options -> 'batch') in ('object', 'array') or jsonb_typeof(options -> 'after_batch') in ('object', 'array')
            then options
        when batch is not null and after_batch is not null then options || '{"batch": "a", "after_batch": "b"}'
        when batch is not null then options || '{"batch": "a"}'
        when after_batch is not null then options || '{"after_batch": "b"}'
        else options
    end;
end $$;
