-- Access levels. Grants are recorded, because an upgrade that replaces a function may drop its grants.

-- What each level adds to those that it includes. A test fails for a public function that is not listed here.
create or replace view slotwise._access_level (name, includes, functions, reads_views) as
values
    ('everyone', '{}'::text[], '{schema_version, schema_revision, _migration_is_finished, _limit_transaction}'::name[], false),
    ('producer', '{everyone}', '{enqueue, enqueue_many}', false),
    ('client', '{everyone, producer}', '{job, _job_outcome, explain, logs, _log_end, cancel, update_job, batch,
        batch_results, cancel_batch, _cancel_each}', false),
    ('worker', '{everyone, producer}', '{check_worker, register_worker, heartbeat, receive, complete, complete_many, fail,
        fail_many, release, release_many, set_labels, deregister_worker, parent_results, append_log, set_progress, save_checkpoint,
        checkpoints, stops, _log_limit_of, batch_results, set_prefetch, adjust_prefetch, set_ready, withdraw_copies}', false),
    ('viewer', '{everyone}', '{job, _job_outcome, explain, explain_retry, find_jobs, _hearing_since, _work_problems, logs,
        _log_end, _count_ready, _uncounted_usage, _units_of, _guarantees, checkpoints, batch, batch_results,
        _search_jobs, _failure_groups, _job_details, _page_of_checkpoints, _log_part, _page_of_batches, _batch_details,
        _page_of_schedules,
        _fleet_outline, _fleet_traits, _is_small_installation, _parse_worker_search, _worker_portraits, _running_on, _unsuccessful_on,
        _completed_on, _queue_activity, _queue_steps, _team_amounts, _used_resources, _usage_steps, _latest_preemptions,
        _page_of_copies, _held_by_queue, _worker_status}', true),
    ('operator', '{everyone, viewer}', '{cancel, cancel_jobs, retry, retry_jobs, pause_queue, resume_queue, drain_worker,
        resume_worker, evict_worker, update_job, update_jobs, cancel_batch, _count_to_change}', true),
    ('admin', '{everyone, producer, client, worker, viewer, operator}', '{configure_queue, configure_pool, put_daemon,
        stop_daemon, put_schedule, drop_schedule, unbind, grant_access, revoke_access}', true);

create or replace function slotwise._apply_access(grantee text, level text) returns void
language plpgsql as $$
declare
    granted constant slotwise._access_level := (select l from slotwise._access_level l where l.name = level);
    listed constant name[] := array(
        select unnest(l.functions) from slotwise._access_level l where l.name = any (granted.includes || granted.name));
    object text;
begin
    execute format('grant usage on schema slotwise to %I', grantee);
    for object in
        select p.oid::regprocedure from pg_proc p
        where p.pronamespace = 'slotwise'::regnamespace and (p.proname = any (listed)
            -- Schedulers and provisioners call private functions.
            or level = 'admin' and p.proname ~ '^_' and p.prosecdef and p.prorettype <> 'trigger'::regtype)
    loop
        execute format('grant execute on function %s to %I', object, grantee);
    end loop;
    for object in
        select c.oid::regclass from pg_class c
        where c.relnamespace = 'slotwise'::regnamespace and c.relkind = 'v' and c.relname !~ '^_' and granted.reads_views
    loop
        execute format('grant select on %s to %I', object, grantee);
    end loop;
end $$;

-- The recorded levels that still stand. A role that was dropped and made again, or restored without its privileges, has
-- lost the grant that every level has.
create or replace view slotwise._standing_access as
select a.role, a.level from slotwise.access a
where a.role in (
    select pg_get_userbyid(granted.grantee) from pg_proc p, aclexplode(p.proacl) granted
    where p.oid = to_regproc('slotwise.schema_version'));

create or replace function slotwise._check_role(role text) returns void
language plpgsql as $$
begin
    if not exists (select from pg_roles where rolname::text = role) then
        perform slotwise._refuse('role', format('%s does not exist; create it first', slotwise._quoted(role)));
    end if;
end $$;

create or replace function slotwise.grant_access(role text, access text) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    signature text;
begin
    perform slotwise._check_role(role), slotwise._check_choice(
        'access', coalesce(access, ''), array(select l.name from slotwise._access_level l where l.name <> 'everyone'));
    -- After a restore without privileges, the use of the schema would bring all of these with it.
    for signature in select o.name from slotwise._open_to_public o where o.runs_as_owner loop
        execute format('revoke all on function %s from public', signature);
    end loop;
    delete from slotwise.access a where a.role = role and a.role not in (select s.role from slotwise._standing_access s);
    insert into slotwise.access values (role, access) on conflict do nothing;
    perform slotwise._apply_access(role, access);
end $$;

comment on function slotwise.grant_access is 'Adds an access level to a role: producer, client, worker, viewer, operator or admin.';

create or replace function slotwise.revoke_access(role text) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    perform slotwise._check_role(role);
    if role = current_user then
        perform slotwise._refuse('role', 'owns the slotwise schema, and cannot do without access');
    end if;
    delete from slotwise.access a where a.role = role;
    execute format(
        'revoke all on all functions in schema slotwise from %1$I; revoke all on all tables in schema slotwise from %1$I;
        revoke all on schema slotwise from %1$I', role);
end $$;

comment on function slotwise.revoke_access is 'Takes every access level from a role.';
