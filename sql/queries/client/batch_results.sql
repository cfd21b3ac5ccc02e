select job_id, to_json(state), case when state = 'completed' then coalesce(result, 'null')::text end, error
from slotwise.batch_results($1, $2, $3)
