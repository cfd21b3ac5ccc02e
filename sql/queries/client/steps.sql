select to_json(found)
from (
    select queue, greatest(0, extract(epoch from this_minute - minute)::int / 60 / $2::int) as age,
           sum(started) as started, sum(completed) as completed, sum(failed) as failed,
           coalesce(sum(extract(epoch from mean_wait) * started), 0) as total_wait,
           coalesce(extract(epoch from max(max_wait)), 0) as max_wait
    from slotwise.throughput, date_trunc('minute', statement_timestamp(), 'UTC') as this_minute
    where minute > this_minute - make_interval(mins => $1::int * $2::int)
    group by queue, age
) as found
order by queue collate "C", age
