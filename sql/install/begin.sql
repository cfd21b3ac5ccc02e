-- Each statement must see what a concurrent migration committed while this one waited.
set transaction isolation level read committed;
set local statement_timeout = 0;
set local lock_timeout = 0;
set local standard_conforming_strings = on;
set local client_min_messages = warning;
set local search_path = pg_catalog, pg_temp;

-- An older server would take the schema, and then fail at each call.
do $$ begin
    if current_setting('server_version_num')::int < 140000 then
        raise feature_not_supported using message = format(
            'slotwise needs PostgreSQL 14 or later, and this server is %s', current_setting('server_version'));
    end if;
end $$;

-- One migration at a time. The key spells "slot".
do $$ begin perform pg_advisory_xact_lock(x'736c6f74'::int, 0); end $$;

-- Live traffic queues behind a migration that waits for a table, so it soon backs off instead.
set local lock_timeout = '250ms';

do $$ begin
    -- Looked up first, because "create schema if not exists" needs a privilege that the schema's owner may lack.
    if to_regnamespace('slotwise') is null then
        create schema slotwise;
    end if;
    -- Functions run as their owner, who could not use what another role, such as a superuser, added.
    perform set_config('role', pg_get_userbyid(c.relowner), true)
    from pg_class c where c.oid = to_regclass('slotwise.migration') and pg_get_userbyid(c.relowner) <> current_user;
end $$;

create table if not exists slotwise.migration (
    version int primary key,
    applied_at timestamptz not null default now()
);
