-- Postgres parses the parameter before it runs this, and that is the check.
select jsonb_typeof($1)
