-- Revision 1 has no schema_revision, and no version when it was restored without its rows.
select coalesce(slotwise.schema_version(), 1), to_regproc('slotwise.schema_revision') is not null
