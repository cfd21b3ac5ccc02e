-- How many jobs a change in bulk would meet, and the newest of them, as a pair. `filter` is keyed like its arguments.
-- Only a retry meets jobs that have ended.
create or replace function slotwise._count_to_change(filter jsonb, states text[]) returns jsonb
language sql stable security definer as $$
    select jsonb_build_array(count(*), max(hit))
    from unnest(slotwise._find_jobs(jsonb_populate_record(null::slotwise.job_filter, filter), states)) hit
    where 'failed' <> all (states) or (select true from slotwise._retryable_job r where r.id = hit)
$$;
