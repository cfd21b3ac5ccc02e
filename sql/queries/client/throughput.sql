select to_json(found)
from (
    select queue, minute, started, completed, failed,
           extract(epoch from mean_wait) as mean_wait,
           extract(epoch from max_wait) as max_wait
    from slotwise.throughput
) as found
order by queue, minute
