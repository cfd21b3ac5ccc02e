select slotwise.schema_revision()
