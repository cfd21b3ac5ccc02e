-- The server and the database, as this role's sessions find them.
with server as (
    select current_setting('server_version_num')::int / 10000 as major, current_setting('server_encoding') as encoding,
        (select string_agg(name || ' is off', ' and ' order by name) from pg_settings
        where name in ('fsync', 'full_page_writes', 'synchronous_commit') and setting = 'off') as undurable,
        (select count(*) from pg_stat_activity where datname is not null and usename is not null) as connections,
        current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int as most_connections
)
select finding.*
from server, lateral (values
    ('version', case when major < 14 then 'fault' when major > 18 then 'advice' else 'ok' end,
        'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1) || case
            when major < 14 then ' is too old; upgrade to 14 or later'
            when major > 18 then ' is newer than 18, the last that this release was tested with; look for a later slotwise'
            else ''
        end),
    ('encoding', case encoding when 'UTF8' then 'ok' else 'advice' end, encoding || case encoding
        when 'UTF8' then ''
        when 'SQL_ASCII' then ' checks no text, and counts lengths in bytes; prefer a database made with ENCODING UTF8'
        else ' cannot store every character, and a job or result with another is refused; prefer a database made with ENCODING UTF8'
    end),
    ('writable', case when pg_is_in_recovery() or current_setting('transaction_read_only')::boolean then 'fault' else 'ok' end,
        case
            when pg_is_in_recovery() then
                'this server is a standby, where views can be read and nothing else works; connect to the primary or, '
                'if that is gone for good, run: select pg_promote()'
            when current_setting('transaction_read_only')::boolean then format(
                'transactions are read-only, so no job can be enqueued or placed; unless that is meant, in a session '
                'with default_transaction_read_only off, run: alter role %I in database %I set default_transaction_read_only = off',
                current_user, current_database())
            else 'this server is a primary, and takes writes'
        end),
    ('durability', case when undurable is null then 'ok' else 'advice' end, coalesce(
        undurable || ', so a crash can lose jobs that were committed or run finished ones again; turn that on in the '
            || 'settings of the server, the database and the role',
        'commits survive a crash')),
    ('connections', case when connections > 0.9 * most_connections then 'advice' else 'ok' end,
        format('%s of %s are in use', connections, most_connections) || case
            when connections > 0.9 * most_connections then '; raise max_connections, or put workers behind a pooler'
            else ''
        end)
) as finding (name, status, detail)
