-- Access levels. Grants are recorded, because an upgrade that replaces a function may drop its grants.

create or replace function slotwise._apply_access(grantee text, level text) returns void
language plpgsql as $$
declare
    everyone constant name[] := '{schema_version, schema_revision, _migration_is_finished, _limit_transaction}';
    producer constant name[] := everyone || '{enqueue, enqueue_many}';
    worker constant name[] := producer || '{check_worker, register_worker, heartbeat, receive, complete, complete_many,
        fail, fail_many, release, release_many, set_labels, deregister_worker, parent_results}';
    viewer constant name[] := everyone || '{explain, find_jobs, _hearing_since}';
    object text;
begin
    execute format('grant usage on schema slotwise to %I', grantee);
    for object in
        select p.oid::regprocedure from pg_proc p
        where p.pronamespace = 'slotwise'::regnamespace and p.prosecdef and case level
            when 'producer' then p.proname = any (producer)
            when 'worker' then p.proname = any (worker)
            when 'viewer' then p.proname = any (viewer)
            else p.prorettype <> 'trigger'::regtype
        end
    loop
        execute format('grant execute on function %s to %I', object, grantee);
    end loop;
    for object in
        select c.oid::regclass from pg_class c
        where c.relnamespace = 'slotwise'::regnamespace and c.relkind = 'v' and c.relname !~ '^_'
            and level in ('viewer', 'admin')
    loop
        execute format('grant select on %s to %I', object, grantee);
    end loop;
end $$;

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
begin
    perform slotwise._check_choice('access', coalesce(access, ''), '{producer, worker, viewer, admin}'),
        slotwise._check_role(role);
    -- A role that was dropped and made again must not get the levels of the old one at the next upgrade.
    delete from slotwise.access a where a.role = role and not has_schema_privilege(role, 'slotwise', 'usage');
    insert into slotwise.access values (role, access) on conflict do nothing;
    perform slotwise._apply_access(role, access);
end $$;

comment on function slotwise.grant_access is 'Adds an access level to a role: producer, worker, viewer or admin.';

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
