-- Finds jobs by state from the table that holds that state, without reading the completed ones.

create or replace function slotwise._jobs_in_state(wanted text) returns setof bigint
language plpgsql stable as $$
begin
    case wanted
    when 'queued' then
        return query select i.job_id from slotwise.queue_item i
        union all
        select d.job_id from slotwise.deferred_item d where d.parents_left = 0 and d.ready_at <= statement_timestamp();
    when 'scheduled' then
        return query select d.job_id from slotwise.deferred_item d where d.ready_at > statement_timestamp();
    when 'blocked' then
        return query select d.job_id from slotwise.deferred_item d
        where d.parents_left > 0 and d.ready_at <= statement_timestamp();
    when 'running' then
        return query select a.job_id from slotwise.assignment a union select g.job_id from slotwise.gang_run g;
    else
        return query select h.job_id from slotwise.history h
        where h.state <> 'completed' and h.state = wanted::slotwise.final_state;
    end case;
end $$;

-- Whether the job runs on the worker or ended there. Any member of a gang counts.
create or replace function slotwise._is_on_worker(job bigint, worker_name text) returns boolean
language plpgsql stable as $$
begin
    return (
        select case when j.gang is null or j.worker is null then j.worker = worker_name else (
            select bool_or(a.worker = worker_name) from slotwise.attempts a where a.job_id = job and a.attempt = j.attempt
        ) end
        from slotwise.jobs j where j.id = job);
end $$;

create or replace function slotwise._finished_between(job bigint, after timestamptz, before timestamptz) returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from slotwise.history h
        where h.job_id = job and h.state is not null and (h.finished_at <= after or h.finished_at >= before) is not true);
end $$;

-- The filters that no index serves. Without a subquery, Postgres inlines this and reads only the columns that it names.
create or replace function slotwise._matches(job slotwise.job, filter slotwise.job_filter) returns boolean
language sql stable as $$
    select (filter.queue is null or job.queue = filter.queue)
        and (filter.kind is null or job.kind = filter.kind)
        and (filter.tenant is null or job.tenant = filter.tenant)
        and (filter.worker is null or slotwise._is_on_worker(job.id, filter.worker))
        and (filter.finished_after is null and filter.finished_before is null
            or slotwise._finished_between(job.id, filter.finished_after, filter.finished_before))
$$;

-- Walks the batch, so that it costs nothing for the jobs of others. In a large one, the jobs that have not completed are
-- found sooner by their state. `states` is null for all.
create or replace function slotwise._find_members(filter slotwise.job_filter, states text[], last_id bigint)
returns setof bigint
language plpgsql stable as $$
declare
    wanted bigint := filter.max_count;
    page bigint[];
    page_rows int := 2;
    hits bigint;
begin
    while last_id is not null and wanted is distinct from 0 loop
        if page is null and 'completed' <> all (states) and (select total > 10000 from slotwise._batch_standing(filter.batch)) then
            page := array(select id from unnest(states) state, slotwise._jobs_in_state(state) id where id <= last_id);
            page := array(
                select id from slotwise._members_among(page) m, slotwise._jobs_in(m) id where m.batch = filter.batch order by id desc);
            select null, null into states, last_id;
        else
            select * into page, last_id from slotwise._members_up_to(filter.batch, last_id, page_rows);
        end if;
        return query
        select member from unnest(page) member
        where (states is null or (select j.state = any (states) from slotwise.jobs j where j.id = member))
            and (num_nonnulls(filter.queue, filter.kind, filter.tenant, filter.worker, filter.finished_after, filter.finished_before) = 0
                or (select slotwise._matches(j, filter) from slotwise.job j where j.id = member))
        limit wanted;
        get diagnostics hits = row_count;
        wanted := wanted - hits;
        page_rows := least(2 * page_rows, 1000);
    end loop;
end $$;

-- The jobs that match, newest first, for listing and for changing alike. `states` are those that the caller can use.
-- With a max_count, jobs in other states count too, so that no job is changed which the same filter would not list.
create or replace function slotwise._find_jobs(filter slotwise.job_filter, states text[]) returns bigint[]
language plpgsql stable as $$
declare
    last_id constant bigint := case when filter.before is null then 9223372036854775807 else greatest(filter.before, 1) - 1 end;
begin
    perform slotwise._check_at_least('max_count', filter.max_count, 1), slotwise._check_choice('state', filter.state, states);
    if filter.batch is not null then
        return array(select slotwise._find_members(
            filter, case when filter.state is not null then array[filter.state] when filter.max_count is null then states end, last_id));
    elsif filter.state = 'completed' or filter.state is null and filter.max_count is not null then
        return array(
            select j.id from slotwise.job j
            where j.id <= last_id and slotwise._matches(j, filter)
                and (filter.state is null or slotwise._final_state(j.id) = 'completed')
            order by j.id desc limit filter.max_count);
    elsif filter.state is not null then
        states := array[filter.state];
    end if;
    -- A waiting job is on no worker, and there can be very many.
    if filter.worker is not null then
        states := array(select unnest(states) except select unnest('{scheduled, blocked, queued}'::text[]));
    end if;
    return array(
        select hit.id
        from (
            select id from unnest(states) state, slotwise._jobs_in_state(state) id where id <= last_id order by id desc offset 0
        ) hit
        where (select slotwise._matches(j, filter) from slotwise.job j where j.id = hit.id)
        limit filter.max_count);
end $$;

create or replace function slotwise.find_jobs(
    queue text = null, kind text = null, state text = null, tenant text = null, worker text = null, before bigint = null,
    max_count int = 50, batch text = null, finished_after timestamptz = null, finished_before timestamptz = null
) returns setof slotwise.jobs
language plpgsql stable security definer as $$
declare
    hit bigint;
begin
    foreach hit in array slotwise._find_jobs(
        row(queue, kind, state, tenant, worker, before, coalesce(max_count, 50), batch, finished_after, finished_before),
        '{scheduled, blocked, queued, running, completed, failed, cancelled, expired}'
    ) loop
        return query select * from slotwise.jobs j where j.id = hit;
    end loop;
end $$;

comment on function slotwise.find_jobs is
    'The newest jobs below the id "before" that match all the filters given. Quicker than filtering the view by state.';
