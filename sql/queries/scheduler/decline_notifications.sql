-- A peer that slept on this replica's lock wakes, and takes it over.
select from pg_advisory_unlock(x'736c6f74'::int, 1), pg_notify('slotwise', '')
