-- While a replica holds this lock, writers notify. A shared holder is a writer that has not committed yet.
select case
    when pg_try_advisory_lock(x'736c6f74'::int, 1) then 'mine'
    when pg_try_advisory_xact_lock_shared(x'736c6f74'::int, 1) then 'writers'
    else 'peer'
end
