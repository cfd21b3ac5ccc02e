-- Daemon definitions. The planner starts and stops their runs.

create or replace function slotwise.put_daemon(
    name text,
    kind text,
    payload jsonb = '{}',
    queue text = 'default',
    requires text = null,
    slots int = 1,
    resources jsonb = null,
    restart text = 'always'
) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    queue := coalesce(queue, 'default');
    resources := nullif(resources, 'null');
    perform slotwise._check_name('name', name), slotwise._check_name('kind', kind), slotwise._check_name('queue', queue),
        slotwise._check_size('payload', octet_length(payload::text)), slotwise._check_at_least('slots', slots, 1),
        slotwise._check_choice('restart', restart, '{always, on_failure, never}');

    insert into slotwise.daemon as d values (
        name, nextval('slotwise.revision'), kind, coalesce(payload, '{}'), queue, requires, nullif(slots, 1), resources,
        slotwise._parse_needs(requires, null, resources), coalesce(restart, 'always'), clock_timestamp())
    on conflict on constraint daemon_pkey do update
    set (name, revision, kind, payload, queue, requires, slots, resources, parsed, restart, updated_at) = row(excluded.*)
    -- The same definition again replaces nothing.
    where (d.kind, d.payload, d.queue, d.parsed, d.slots, d.restart)
        is distinct from (excluded.kind, excluded.payload, excluded.queue, excluded.parsed, excluded.slots, excluded.restart);
    if found then
        perform slotwise._publish('settings');
    end if;
end $$;

comment on function slotwise.put_daemon is
    'Keeps one job running on every matching worker. A changed definition replaces the old one worker by worker.';

create or replace function slotwise.stop_daemon(name text) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    delete from slotwise.daemon d where d.name = name;
    if not found then
        raise no_data_found
            using message = format('no daemon has the name %s; slotwise.daemons lists them', slotwise._quoted(name));
    end if;
    perform slotwise._publish('settings');
end $$;

comment on function slotwise.stop_daemon is 'Removes a daemon and stops its jobs.';
