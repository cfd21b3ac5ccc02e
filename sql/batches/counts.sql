-- How many jobs of a batch there are, and how they ended. Writers only insert changes, so they never meet. A sweep
-- folds those into one row for each batch, and the sum of both is exact in every snapshot.

create or replace view slotwise._batch_change as
select c.batch, c.total,
    case c.state when 'completed' then c.ended else 0 end as completed,
    case c.state when 'failed' then c.ended else 0 end as failed,
    case c.state when 'cancelled' then c.ended else 0 end as cancelled,
    case c.state when 'expired' then c.ended else 0 end as expired,
    case when c.state = 'completed' then c.ended_at end as last_completed_at,
    case when c.state <> 'completed' then c.ended_at end as last_unsuccessful_at,
    c.xid, c.number
from slotwise.batch_change c;

create or replace view slotwise._first_batch_change as
select c.xid from slotwise.batch_change c
where c.xid >= coalesce((select e.batch_changes_from from slotwise._epoch e), '0') order by c.xid limit 1;

create or replace view slotwise._batch_term as
select * from slotwise.batch_count
union all
select batch, total, completed, failed, cancelled, expired, last_completed_at, last_unsuccessful_at from slotwise._batch_change;

-- One row, also for a batch that has no jobs.
create or replace function slotwise._batch_standing(batch_name text)
returns table (total bigint, unfinished bigint, unsuccessful bigint)
language sql stable as $$
    select coalesce(sum(t.total), 0)::bigint,
        coalesce(sum(t.total - t.completed - t.failed - t.cancelled - t.expired), 0)::bigint,
        coalesce(sum(t.failed + t.cancelled + t.expired), 0)::bigint
    from slotwise._batch_term t where t.batch = batch_name
$$;

-- Those of the jobs that are members have ended in `final` at that time or, without one, are no longer in that state.
create or replace function slotwise._count_ends(job_ids bigint[], final slotwise.final_state, finished_at timestamptz)
returns void
language plpgsql as $$
begin
    insert into slotwise.batch_change (batch, state, ended, ended_at)
    select m.batch, final, sum(slotwise._count_bits(m.bits)) * case when finished_at is null then -1 else 1 end, finished_at
    from slotwise._members_among(job_ids) m group by m.batch;
end $$;
