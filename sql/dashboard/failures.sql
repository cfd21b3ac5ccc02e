-- The jobs that have failed, and those that try again after a failure, by kind and by the cause of their latest one.

-- Equal for causes that differ only in ids, counts and the like. A command's exit status still tells them apart.
create or replace function slotwise._cause_key(cause text) returns bigint
language sql stable as $$
    select hashtextextended(case
        when starts_with(cause, 'lost: worker ') then 'lost'
        when starts_with(cause, 'timed out after ') then 'timed out'
        else case when starts_with(cause, 'the command failed (') then split_part(cause, ')', 1) else '' end
            || regexp_replace(coalesce(cause, '') collate "C", '[[:alnum:]-]*[0-9][[:alnum:]-]*', '', 'g')
    end, 0)
$$;

create or replace view slotwise._retrying_job as
select d.job_id from slotwise.deferred_item d where d.failures > 0
union all select i.job_id from slotwise.queue_item i where i.failures > 0
union all select a.job_id from slotwise.assignment a where a.failures > 0 and not a.in_gang
union all select g.job_id from slotwise.gang_run g where g.failures > 0;

-- The last jobs to fail for good and the newest that retry, up to a twentieth of `budget` each.
create or replace function slotwise._failing_jobs(
    filter slotwise.job_filter, budget int, out failed bigint[], out retrying bigint[], out is_cut boolean
)
language plpgsql stable as $$
declare
    names constant slotwise.job_filter := slotwise._only_names(filter);
    most constant int := budget / 20;
begin
    filter.state := 'failed';
    select s.job_ids[:most], s.left_out is not null or cardinality(s.job_ids) > most into failed, is_cut
    from slotwise._search(filter, true, budget) s;

    retrying := array(select r.job_id from slotwise._retrying_job r order by r.job_id desc limit budget / 4 + 1);
    is_cut := is_cut or cardinality(retrying) > budget / 4;
    retrying := array(
        select hit from unnest(slotwise._of_batch(retrying, filter.batch)) hit
        where (select slotwise._matches(j, names) from slotwise.job j where j.id = hit) limit most + 1);
    is_cut := is_cut or cardinality(retrying) > most;
    retrying := retrying[:most];
end $$;

-- A page of the groups, largest first. With a `chosen` key, only those of that cause, and a page of their jobs.
create or replace function slotwise._failure_groups(conditions jsonb, chosen bigint, budget int, skipped int, max_count int)
returns json
language plpgsql stable security definer as $$
declare
    filter constant slotwise.job_filter := jsonb_populate_record(null::slotwise.job_filter, conditions);
    jobs record;
begin
    select * into jobs from slotwise._failing_jobs(filter, budget);
    return (
        with failure as materialized (
            select listed.id, listed.retries, j.kind, j.queue, latest.*, slotwise._cause_key(latest.cause) as key
            from (select unnest(jobs.failed), false union all select unnest(jobs.retrying), true) as listed (id, retries),
                lateral (select j.kind, j.queue from slotwise.job j where j.id = listed.id offset 0) j,
                lateral (
                    select h.finished_at as failed_at, h.worker, slotwise._cause(h.error) as cause
                    from (
                        select h.finished_at, h.worker, h.error, slotwise._end_matches(h, filter) as is_wanted from slotwise.history h
                        where h.job_id = listed.id and (h.state = 'failed' or h.outcome in ('failed', 'timed_out', 'lost')) is true
                        order by h.finished_at desc limit 1
                    ) h
                    where h.is_wanted offset 0
                ) latest
        ), wanted as (
            select * from failure f where f.key = chosen is not false order by f.failed_at desc, f.id desc
        ), alike as (
            select kind, key, (array_agg(cause order by failed_at desc, id desc))[1] as cause,
                count(distinct cause collate "C") > 1 as varies,
                count(*) filter (where not retries) as failed, count(*) filter (where retries) as retrying,
                (array_agg(queue order by failed_at desc, id desc))[1] as queue, count(distinct queue collate "C") as queues,
                (array_agg(worker order by failed_at desc, id desc))[1] as worker, count(distinct worker collate "C") as workers,
                min(failed_at) as first_at, max(failed_at) as last_at
            from wanted group by key, kind
        )
        select json_build_object(
            'groups', array(
                select a from alike a order by a.failed + a.retrying desc, a.kind, a.key
                offset case when chosen is null then skipped else 0 end limit max_count),
            'jobs', slotwise._job_rows(array(select id from wanted where chosen is not null offset skipped limit max_count)),
            'total_groups', count(*), 'failed', coalesce(sum(failed), 0), 'retrying', coalesce(sum(retrying), 0), 'is_cut', jobs.is_cut)
        from alike);
end $$;
