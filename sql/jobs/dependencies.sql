-- Dependencies. Only schedulers settle them, from committed rows: a child may commit after its parent has finished.

-- The lock keeps retention away from the parents until their children are visible.
create or replace function slotwise._lock_parents(parents bigint[]) returns bigint[]
language plpgsql as $$
begin
    return array(select j.id from slotwise.job j where j.id = any (parents) for key share);
end $$;

create or replace function slotwise._check_parents_exist(parents bigint[]) returns void
language plpgsql as $$
declare
    missing bigint := (select unnest(parents) except select unnest(slotwise._lock_parents(parents)) limit 1);
begin
    if missing is not null then
        raise no_data_found using message = format('depends_on names job %s, which does not exist', missing);
    end if;
end $$;

-- `state` is null for a parent that is gone.
create or replace function slotwise._describe_parent(parent bigint, state slotwise.final_state) returns text
language sql stable as $$
    select format('job %s, which it depends on, %s', parent, coalesce('ended ' || state::text, 'was removed by retention'))
$$;

-- Only the first release removed a parent before its child had completed.
create or replace function slotwise._removed_parent(child bigint) returns bigint
language plpgsql stable as $$
begin
    return (
        select min(parent) from unnest((select j.depends_on from slotwise.job j where j.id = child)) parent
        where (select true from slotwise.job j where j.id = parent) is null);
end $$;

-- A job needs its parents for as long as it can run or be retried.
create or replace function slotwise._needs_parents(child bigint) returns boolean
language plpgsql stable as $$
begin
    return slotwise._final_state(child) is distinct from 'completed' and exists (select from slotwise.job j where j.id = child);
end $$;

-- Makes each child depend on all the parents, and returns how many of those have yet to complete. Children that a
-- scheduler `must_judge` wait for the completed ones too, so that it comes to them.
create or replace function slotwise._add_dependencies(parents bigint[], children bigint[], must_judge boolean) returns int
language plpgsql as $$
declare
    awaited bigint[];
begin
    with parent as materialized (
        select id, must_judge is not true and slotwise._final_state(id) is not distinct from 'completed' as completed
        from unnest(slotwise._lock_parents(parents)) id
    ), added as (
        insert into slotwise.dependency select parent.id, child, parent.completed from parent, unnest(children) child
        on conflict on constraint dependency_pkey do update set settled = excluded.settled
    )
    select array_agg(id) into awaited from parent where not completed;

    if awaited is not null then
        perform slotwise._publish('awaited', ids => awaited);
    end if;
    return coalesce(cardinality(awaited), 0);
end $$;

-- Cancels locked jobs, each with its reason, and returns them.
create or replace function slotwise._cancel_doomed(job_ids bigint[], dooms text[]) returns bigint[]
language plpgsql as $$
begin
    return array(
        select unnest(slotwise._end_waiting(array_agg(id), 'cancelled', doom))
        from unnest(job_ids, dooms) as d (id, doom) group by doom);
end $$;

create or replace function slotwise.parent_results(job_id bigint) returns table (parent bigint, result jsonb)
language plpgsql stable security definer as $$
declare
    removed constant bigint := case when slotwise._final_state(job_id) is null then slotwise._removed_parent(job_id) end;
begin
    perform slotwise._check_job_exists(job_id);
    if removed is not null then
        raise no_data_found using message = format('job %s lacks a result: %s', job_id, slotwise._describe_parent(removed, null));
    end if;
    return query
    select h.job_id, h.result
    from slotwise.history h
    where h.job_id = any ((select j.depends_on from slotwise.job j where j.id = parent_results.job_id)::bigint[])
        and h.state = 'completed'
    order by h.job_id;
end $$;

comment on function slotwise.parent_results is 'The results of the completed jobs that this job depends on.';
