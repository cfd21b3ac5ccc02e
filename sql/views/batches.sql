-- Batches. One aggregate and no join, so that a condition on the name reaches each index whatever the statistics say.

create or replace view slotwise.batches as
select
    c.name, c.total, c.total - c.running - c.completed - c.unsuccessful as waiting, c.running, c.completed, c.failed,
    c.cancelled, c.expired,
    (select m.created_at from slotwise.batch_member m where m.batch = c.name order by m.last_job limit 1) as created_at,
    -- Retention removes the completed jobs and the others at different ages.
    case when c.total = c.completed + c.unsuccessful then greatest(
        case when c.completed > 0 then c.last_completed_at end, case when c.unsuccessful > 0 then c.last_unsuccessful_at end
    ) end as finished_at
from (
    select batch as name, sum(total)::bigint as total, sum(running)::bigint as running, sum(completed)::bigint as completed,
        sum(failed)::bigint as failed, sum(cancelled)::bigint as cancelled, sum(expired)::bigint as expired,
        sum(failed + cancelled + expired)::bigint as unsuccessful, max(last_completed_at) as last_completed_at,
        max(last_unsuccessful_at) as last_unsuccessful_at
    from (
        select t.*, 0 as running from slotwise._batch_term t
        union all
        select m.batch, 0, 0, 0, 0, 0, null, null, bit_count((m.bits & running.bits)::bit(64))
        from (
            select job_id & ~63 as block, bit_or(1::bigint << (job_id & 63)::int) as bits
            from (select job_id from slotwise.assignment union all select job_id from slotwise.gang_run) open group by 1
        ) running, lateral (
            select * from slotwise.batch_member m where m.first_job between running.block and running.block + 63 offset 0
        ) m
    ) term
    group by batch
) c
where c.total > 0;

comment on view slotwise.batches is
    'Every batch, with the counts of its retained jobs. finished_at is null while one of them is unfinished.';
