-- One snapshot for both, so that a job which has ended has no chunk still to come. No row if there is no such job.
select to_json(job.state), (
    select coalesce(json_agg(found order by chunk), '[]') from slotwise.logs($1, $2, $3, $4, $5) as found
    where job.state is not null
)
from slotwise._job_outcome($1) as job
