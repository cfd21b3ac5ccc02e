-- A standby refuses to give a transaction id, and so cannot answer from the past.
select array(select assignment from slotwise.receive($1, 0, 2147483647) where assignment <= $2)
where pg_current_xact_id() is not null;
