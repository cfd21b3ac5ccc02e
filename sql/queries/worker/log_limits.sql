select slotwise._log_limit_of($1, assignment) from unnest($2::bigint[]) with ordinality as asked (assignment, number)
order by number;
