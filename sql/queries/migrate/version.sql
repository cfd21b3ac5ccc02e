-- Revision 1 has no schema_revision.
select slotwise.schema_version(), to_regproc('slotwise.schema_revision') is not null
