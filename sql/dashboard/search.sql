-- Counts and orders the jobs that find_jobs would list. No index has the jobs by name or by time, since every job would
-- pay for it. So a search reads about `budget` rows from the newest job down, or a quarter of that where each needs a probe,
-- and `left_out` is the newest job that it did not come to.

create or replace function slotwise._has_names(filter slotwise.job_filter) returns boolean
language sql immutable as $$
    select num_nonnulls(filter.queue, filter.kind, filter.tenant) > 0
$$;

-- The queue, kind and tenant of a filter, which a job's own row answers.
create or replace function slotwise._only_names(filter slotwise.job_filter) returns slotwise.job_filter
language plpgsql immutable as $$
declare
    names slotwise.job_filter;
begin
    select filter.queue, filter.kind, filter.tenant into names.queue, names.kind, names.tenant;
    return names;
end $$;

-- The worker and the times of a filter, for the row of a job's end. That of a gang has no outcome, and names one member's worker.
create or replace function slotwise._end_matches(ending slotwise.history, filter slotwise.job_filter) returns boolean
language sql stable as $$
    select (ending.finished_at <= filter.finished_after or ending.finished_at >= filter.finished_before) is not true
        and (filter.worker is null or ending.worker = filter.worker
            or ending.outcome is null and ending.worker is not null and slotwise._is_on_worker(ending.job_id, filter.worker))
$$;

create or replace function slotwise._jobs_running_on(worker_name text) returns setof bigint
language sql stable as $$
    select a.job_id
    from slotwise.worker w, lateral (select a.job_id from slotwise.assignment a where a.worker = w.id offset 0) a
    where w.name = worker_name
    union
    select g.job_id from slotwise.gang_run g where g.peers @> jsonb_build_array(jsonb_build_object('worker', worker_name))
$$;

create or replace function slotwise._of_batch(job_ids bigint[], batch_name text) returns bigint[]
language sql stable as $$
    select case when batch_name is null then job_ids else array(
        select id from unnest(job_ids) id
        where (id in (
            select member from slotwise._members_among(job_ids) m, slotwise._jobs_in(m) member where m.batch = batch_name)) is true
    ) end
$$;

-- No job above this id had ended by `moment`: it would have been enqueued after one that was created later.
create or replace function slotwise._last_job_by(moment timestamptz) returns bigint
language plpgsql stable strict as $$
declare
    low bigint := 0;
    high bigint := (select max(j.id) from slotwise.job j);
    middle bigint;
begin
    while low < high loop
        middle := high - (high - low) / 2;
        if (select j.created_at > moment from slotwise.job j where j.id <= middle order by j.id desc limit 1) then
            high := middle - 1;
        else
            low := middle;
        end if;
    end loop;
    return high;
end $$;

create or replace function slotwise._job_below(first_id bigint, last_id bigint, skipped int) returns bigint
language sql stable as $$
    select j.id from slotwise.job j where j.id between first_id and last_id order by j.id desc offset skipped limit 1
$$;

create or replace function slotwise._search_unsuccessful(
    filter slotwise.job_filter, by_end boolean, first_id bigint, last_id bigint, budget int, out job_ids bigint[], out left_out bigint
)
language plpgsql stable as $$
declare
    names constant slotwise.job_filter := slotwise._only_names(filter);
    final constant slotwise.final_state := filter.state;
begin
    left_out := (
        select h.job_id from slotwise.history h
        where h.state <> 'completed' and h.state = final and h.job_id between first_id and last_id
        order by h.job_id desc offset case when slotwise._has_names(filter) then budget / 4 else budget end limit 1);
    job_ids := array(
        select h.job_id from slotwise.history h
        where h.state <> 'completed' and h.state = final and h.job_id between coalesce(left_out + 1, first_id) and last_id
            and slotwise._end_matches(h, filter)
            and (not slotwise._has_names(filter) or (select slotwise._matches(j, names) from slotwise.job j where j.id = h.job_id))
        order by case when by_end then h.finished_at end desc, h.job_id desc);
end $$;

create or replace function slotwise._search_unfinished(
    filter slotwise.job_filter, first_id bigint, last_id bigint, budget int, out job_ids bigint[], out left_out bigint
)
language plpgsql stable as $$
declare
    names constant slotwise.job_filter := slotwise._only_names(filter);
    most constant int := case when slotwise._has_names(filter) then budget / 4 else budget end;
begin
    if num_nonnulls(filter.finished_after, filter.finished_before) > 0 or filter.worker is not null and filter.state <> 'running' then
        job_ids := '{}';
    elsif filter.worker is not null then
        job_ids := array(select id from slotwise._jobs_running_on(filter.worker) id where id between first_id and last_id order by id desc);
    -- A state's jobs come in no order, so where there are very many it is quicker to ask each of the newest jobs.
    elsif (
        select true from (
            select from slotwise.queue_item where filter.state = 'queued'
            union all select from slotwise.deferred_item where filter.state <> 'running'
            union all select from slotwise.assignment where filter.state = 'running'
        ) item offset 2 * budget limit 1
    ) then
        left_out := slotwise._job_below(first_id, last_id, budget / 10);
        job_ids := array(
            select j.id from slotwise.jobs j where j.id between coalesce(left_out + 1, first_id) and last_id and j.state = filter.state
            order by j.id desc);
    else
        job_ids := array(select id from slotwise._jobs_in_state(filter.state) id where id between first_id and last_id order by id desc);
        left_out := job_ids[most + 1];
        job_ids := job_ids[:most];
    end if;
    if slotwise._has_names(filter) then
        job_ids := array(select hit from unnest(job_ids) hit where (select slotwise._matches(j, names) from slotwise.job j where j.id = hit));
    end if;
end $$;

-- For completed jobs, or those in any state.
create or replace function slotwise._search_all(
    filter slotwise.job_filter, by_end boolean, first_id bigint, last_id bigint, budget int, out job_ids bigint[], out left_out bigint
)
language plpgsql stable as $$
declare
    names constant slotwise.job_filter := slotwise._only_names(filter);
    must_have_ended constant boolean := by_end or num_nonnulls(filter.state, filter.finished_after, filter.finished_before) > 0;
begin
    left_out := slotwise._job_below(first_id, last_id, budget);
    first_id := coalesce(left_out + 1, first_id);
    if not must_have_ended and filter.worker is null then
        job_ids := array(
            select j.id from slotwise.job j where j.id between first_id and last_id and slotwise._matches(j, names) order by j.id desc);
        return;
    end if;
    job_ids := array(
        select hit.id from (
            select h.job_id, h.finished_at from slotwise.history h
            where h.job_id between first_id and last_id and slotwise._end_matches(h, filter)
                and coalesce(h.state = 'completed' or h.state is not null and filter.state is null, false)
            union all
            select id, null from slotwise._jobs_running_on(filter.worker) id where not must_have_ended and id between first_id and last_id
        ) as hit (id, finished_at)
        where not slotwise._has_names(filter)
            or hit.id in (select j.id from slotwise.job j where j.id between first_id and last_id and slotwise._matches(j, names))
        order by case when by_end then hit.finished_at end desc, hit.id desc);
end $$;

-- The newest job comes first or, `by_end`, the last to end. Without a state, that order lists only jobs that have ended.
create or replace function slotwise._search(
    filter slotwise.job_filter, by_end boolean, budget int, out job_ids bigint[], out left_out bigint
)
language plpgsql stable set work_mem = '32MB' as $$
declare
    states constant text[] := '{scheduled, blocked, queued, running, completed, failed, cancelled, expired}';
    first_id bigint := 0;
    last_id bigint := least(
        case when filter.before is null then 9223372036854775807 else greatest(filter.before, 1) - 1 end,
        slotwise._last_job_by(filter.finished_before));
begin
    perform slotwise._check_choice('state', filter.state, states);
    if filter.batch is not null and (select total <= budget / 40 from slotwise._batch_standing(filter.batch)) then
        job_ids := array(
            select id from unnest(slotwise._find_jobs(filter, states)) id
                left join lateral (
                    select h.finished_at from slotwise.history h where by_end and h.job_id = id and h.state is not null limit 1
                ) ending on true
            where not by_end or filter.state is not null or ending.finished_at is not null
            order by ending.finished_at desc, id desc);
        return;
    elsif filter.batch is not null then
        budget := budget / 2; -- each job is also looked up among the members
        select slotwise._block_of(min(m.last_job)) into first_id from slotwise.batch_member m where m.batch = filter.batch;
        select least(last_id, max(m.last_job)) into last_id from slotwise.batch_member m
        where m.batch = filter.batch and m.last_job <= last_id | 63;
    end if;

    if filter.state in ('failed', 'cancelled', 'expired') then
        select * into job_ids, left_out from slotwise._search_unsuccessful(filter, by_end, first_id, last_id, budget);
    elsif filter.state <> 'completed' then
        select * into job_ids, left_out from slotwise._search_unfinished(filter, first_id, last_id, budget);
    else
        select * into job_ids, left_out from slotwise._search_all(filter, by_end, first_id, last_id, budget);
    end if;
    job_ids := slotwise._of_batch(job_ids, filter.batch);
end $$;

create or replace function slotwise._search_jobs(filter jsonb, by_end boolean, budget int, skipped int, max_count int) returns json
language sql stable security definer as $$
    select json_build_object(
        'jobs', slotwise._job_rows(s.job_ids[skipped + 1 : skipped + max_count]), 'total', cardinality(s.job_ids), 'left_out', s.left_out)
    from slotwise._search(jsonb_populate_record(null::slotwise.job_filter, filter), by_end, budget) s
$$;
