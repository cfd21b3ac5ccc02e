select slotwise.schema_version()
