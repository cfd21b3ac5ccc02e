create or replace function slotwise.schema_version() returns int language sql stable security definer as 'select max(version) from slotwise.migration';
