-- An hour's record of the attempts that failed or were preempted, by queue and kind, for `health` and the metrics.

-- A dead worker loses all its jobs at once, so a loss tells against a queue only if the job was lost before.
create or replace function slotwise._record_failures(
    first_assignment bigint, job_ids bigint[], ended_as slotwise.outcome, now timestamptz
) returns void
language plpgsql as $$
begin
    insert into slotwise.failure
    select first_assignment, j.kind, j.queue, ended_as, now, count(*), count(*) filter (where j.tells),
        coalesce(max(failed.id) filter (where j.tells), max(failed.id))
    from unnest(job_ids) failed (id), lateral (
        select j.kind, j.queue, j.daemon is null and ended_as <> 'preempted' and (ended_as <> 'lost' or (
            select true from slotwise.history h where h.job_id = j.id and h.outcome = 'lost' and h.finished_at < now limit 1
        ) is not null) as tells
        from slotwise.job j where j.id = failed.id offset 0
    ) j
    group by j.queue, j.kind
    on conflict do nothing;
end $$;
