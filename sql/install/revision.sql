-- What is installed. The version is that of the public interface, and the revision counts the migrations.

create or replace function slotwise.schema_version() returns int
language sql stable security definer as $$
    select 1
$$;

comment on function slotwise.schema_version is 'The version of the public interface, which only a break would raise.';

create or replace function slotwise.schema_revision() returns int
language plpgsql stable security definer as $$
begin
    -- A restore of the schema alone leaves no record.
    return coalesce((select max(version) from slotwise.migration), slotwise._defined_revision());
end $$;

comment on function slotwise.schema_revision is 'How many migrations have been applied.';

-- For what works with one revision only: a scheduler, and the second part of a migration.
create or replace function slotwise._check_revision(who text, built_for int) returns void
language plpgsql as $$
declare
    installed constant int := coalesce((select max(version) from slotwise.migration), slotwise._defined_revision());
begin
    if installed <> built_for then
        raise object_not_in_prerequisite_state using message = format(
            '%s is for revision %s of the schema, and the database has revision %s; use the release that migrated it',
            who, built_for, installed);
    end if;
end $$;
