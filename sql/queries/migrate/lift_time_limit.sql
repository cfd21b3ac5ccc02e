-- PostgreSQL 17 has one more limit. It is lifted only in a session that took our options, and so is no pooler's.
select set_config(name, '0', false) from pg_settings
where name = 'transaction_timeout' and exists (select from pg_settings where name = 'lock_timeout' and source = 'client')
