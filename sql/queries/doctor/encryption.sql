-- The last hop, which behind a pooler is the pooler's.
select coalesce((select ssl from pg_stat_ssl where pid = pg_backend_pid()), false) as is_encrypted,
    coalesce(inet_client_addr() << '127.0.0.0/8' or inet_client_addr() = '::1', true) as is_local
