-- Only the first line of each error, since the rest repeats the log.
select to_json(found)
from (
    select id, state, outcome, exit_status, split_part(error, E'\n', 1) as error
    from unnest($1) as id, slotwise._job_outcome(id)
) as found
