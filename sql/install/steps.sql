-- The steps that follow a migration's transaction. They keep no state in a connection, so any process can take them
-- up where another was killed, also through a pooler.

create or replace function slotwise._migration_is_finished() returns boolean
language sql stable security definer as $$
    select exists (select from slotwise.migration) and not exists (select from slotwise._migration_problem)
$$;

-- The server goes on with a build whose client was killed, so locks tell more here than processes do.
create or replace function slotwise._is_building_index() returns boolean
language sql as $$
    select exists (
        select from pg_locks l join pg_stat_activity a on a.pid = l.pid join pg_class c on c.oid = l.relation
        where a.datname = current_database() and a.usename is not null and l.mode = 'ShareUpdateExclusiveLock'
            and c.relnamespace = 'slotwise'::regnamespace)
$$;

-- Two concurrent builds on one table deadlock, so this refuses while another process is at work.
create or replace function slotwise._resume_migration(revision int) returns void
language plpgsql as $$
declare
    abandoned regclass;
begin
    perform slotwise._check_revision('this script', revision);
    perform from slotwise.migration_step order by work, name for update;
    if found and (slotwise._is_building_index() or exists (
        select from slotwise.migration_step where worked_at > clock_timestamp() - interval '1 second'
    )) then
        raise object_in_use using message = 'another process is finishing the migration, or is at work on its tables';
    end if;
    update slotwise.migration_step set worked_at = clock_timestamp();

    -- A build that was interrupted leaves an invalid index, which "if not exists" would take for a finished one.
    select i.indexrelid into abandoned
    from slotwise.migration_step s join pg_index i on i.indexrelid = to_regclass(format('slotwise.%I', s.name))
    where s.work = 'index' and not i.indisvalid;
    if found then
        execute format('alter index %s rename to abandoned_index', abandoned);
    end if;
end $$;

create or replace function slotwise._record_built_indexes() returns void
language plpgsql as $$
declare
    missing text;
begin
    delete from slotwise.migration_step s
    where s.work = 'index' and (select i.indisvalid from pg_index i where i.indexrelid = to_regclass(format('slotwise.%I', s.name)));
    select s.name into missing from slotwise.migration_step s where s.work = 'index';
    if found then
        raise object_in_use using message = format('the index %s is not built yet', missing);
    end if;
end $$;

-- One bounded pass, which commits together with its position. False once nothing is left to fill in.
create or replace function slotwise._continue_filling() returns boolean
language plpgsql as $$
declare
    step slotwise.migration_step;
begin
    select * into step from slotwise.migration_step s where s.work = 'fill' order by s.name limit 1 for update;
    if not found then
        return false;
    end if;
    execute format('select slotwise.%I($1)', '_fill_' || step.name) into step.position using step.position;
    if step.position is null then
        delete from slotwise.migration_step s where (s.work, s.name) = (step.work, step.name);
    else
        update slotwise.migration_step s set position = step.position, worked_at = clock_timestamp()
        where (s.work, s.name) = (step.work, step.name);
    end if;
    return true;
end $$;
