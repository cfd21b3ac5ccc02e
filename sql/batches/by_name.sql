-- One batch by its name, also for a role that may not list them all.

create or replace function slotwise.batch(name text) returns slotwise.batches
language plpgsql stable security definer as $$
declare
    counted slotwise.batches;
begin
    perform slotwise._check_name('name', name);
    select * into counted from slotwise.batches b where b.name = batch.name;
    if not found then
        raise no_data_found using message = format('batch %s has no jobs, or retention has removed them', slotwise._quoted(name));
    end if;
    return counted;
end $$;

comment on function slotwise.batch is 'The row of the view batches that has this name.';

create or replace function slotwise.batch_results(batch text, after bigint = 0, max_count int = 1000)
returns table (job_id bigint, state text, result jsonb, error text)
language plpgsql stable security definer as $$
begin
    perform slotwise._check_name('batch', batch), slotwise._check_at_least('max_count', max_count, 1);
    return query
    select j.*
    from unnest(slotwise._members_above(batch, coalesce(after, 0), coalesce(max_count, 1000))) member,
        lateral (select j.id, j.state, j.result, j.error from slotwise.jobs j where j.id = member offset 0) j;
end $$;

comment on function slotwise.batch_results is 'The jobs of a batch with ids above "after", finished or not, by id.';

create or replace function slotwise.cancel_batch(name text) returns bigint
language plpgsql security definer as $$
begin
    perform slotwise._check_name('name', name);
    return slotwise.cancel_jobs(batch => name);
end $$;

comment on function slotwise.cancel_batch is 'Cancels every unfinished job of a batch, and returns their number.';
