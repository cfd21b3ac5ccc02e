-- Logs have a seq, and progress has none. One order for all workers keeps the members of two gangs from a deadlock.
select assignment
from (
    select * from unnest($2::bigint[], $3::text[], $4::bigint[], $5::bigint[]) as given (assignment, text, seq, dropped)
    -- A handler's open transaction may hold an assignment, and must not hold up the other logs.
    where (select slotwise._limit_transaction(lock_ms => 100))
    order by assignment offset 0
) as write
where not case
    when seq is null then slotwise.set_progress($1, assignment, text::jsonb)
    else slotwise.append_log($1, assignment, text, seq, dropped)
end;
