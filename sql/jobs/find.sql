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

-- The jobs in `state`, or in any of `states` if that is null, that match the filters.
create or replace function slotwise._matching_jobs(queue text, kind text, state text, tenant text, states text[])
returns bigint[]
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return array(
        select j.id from slotwise.job j
        where j.id = any (array(select slotwise._jobs_in_state(s) from unnest(states) s where state is null or s = state))
            and (queue is null or j.queue = queue)
            and (kind is null or j.kind = kind)
            and (tenant is null or j.tenant = tenant));
end $$;

create or replace function slotwise.find_jobs(
    queue text = null, kind text = null, state text = null, tenant text = null, worker text = null, before bigint = null,
    max_count int = 50
) returns setof slotwise.jobs
language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
    last_id constant bigint := case when before is null then 9223372036854775807 else greatest(before, 1) - 1 end;
    candidates refcursor;
    candidate bigint;
    job slotwise.jobs;
    wanted int := coalesce(max_count, 50);
begin
    perform slotwise._check_at_least('max_count', max_count, 1),
        slotwise._check_choice('state', state, '{scheduled, blocked, queued, running, completed, failed, cancelled, expired}');
    if state is null or state = 'completed' then
        open candidates for
        select j.id from slotwise.job j
        where j.id <= last_id and (queue is null or j.queue = queue) and (kind is null or j.kind = kind)
            and (tenant is null or j.tenant = tenant)
            and (state is null or slotwise._final_state(j.id) = 'completed')
        order by j.id desc;
    else
        open candidates for
        select hit.id
        from (select id from slotwise._jobs_in_state(state) id where id <= last_id order by id desc offset 0) hit
        where (
            select (queue is null or j.queue = queue) and (kind is null or j.kind = kind)
                and (tenant is null or j.tenant = tenant)
            from slotwise.job j where j.id = hit.id);
    end if;

    while wanted > 0 loop
        fetch candidates into candidate;
        exit when not found;
        continue when worker is not null and (select j.worker from slotwise.jobs j where j.id = candidate) is distinct from worker;
        select * into job from slotwise.jobs j where j.id = candidate;
        return next job;
        wanted := wanted - 1;
    end loop;
    close candidates;
end $$;

comment on function slotwise.find_jobs is
    'The newest jobs below the id "before" that match all the filters given. Quicker than filtering the view by state.';
