-- What a dump may leave out: privileges, or every row. Each run of a migration puts it back.

create or replace view slotwise._open_to_public as
select p.oid::regprocedure::text as name, p.prosecdef as runs_as_owner
from pg_proc p
where p.pronamespace = 'slotwise'::regnamespace and has_function_privilege('public', p.oid, 'execute')
union all
select c.oid::regclass::text, false
from pg_class c
where c.relnamespace = 'slotwise'::regnamespace and exists (select from aclexplode(c.relacl) where grantee = 0);

create or replace function slotwise._close_to_public() returns void
language plpgsql as $$
begin
    revoke all on schema slotwise from public;
    revoke all on all functions in schema slotwise from public;
    revoke all on all tables in schema slotwise from public;
    revoke all on all sequences in schema slotwise from public;
end $$;

create or replace function slotwise._mend() returns void
language plpgsql as $$
begin
    if exists (select from slotwise._open_to_public) then
        perform slotwise._close_to_public();
    end if;
    -- A new epoch puts back the rows and sequences that work needs.
    perform slotwise._ensure_epoch();
end $$;
