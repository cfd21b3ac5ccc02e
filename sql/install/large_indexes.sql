-- The indexes that were added to tables which may be large. Every query is correct without them.
create index concurrently if not exists job_by_sticky_key_and_id on slotwise.job (sticky_key, id) where sticky_key is not null;

-- An index is dropped only once the one that replaces it is valid.
select slotwise._record_built_indexes();

drop index concurrently if exists slotwise.job_by_sticky_key;
