select to_json(found)
from (
    select id, kind, state, payload, result, error, attempt, worker, daemon, created_at, finished_at, progress,
           cancel_requested, exit_status, {options}
    from slotwise.job($1)
) as found
