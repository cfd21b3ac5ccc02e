-- The one place that closes attempts, whatever their outcome. It may run in a handler's open transaction, so it locks
-- only its own assignments.

-- The rows of those of the assignments that the worker holds. Left to itself, Postgres would answer "id = any" by
-- comparing every row of the worker with every number.
create or replace function slotwise._held_rows(holder uuid, assignments bigint[]) returns tid[]
language plpgsql stable as $$
declare
    first bigint;
    last bigint;
begin
    select min(id), max(id) into first, last from (select unnest(assignments)) reported (id) where id > 0;
    if last - first < 8 * cardinality(assignments)::bigint then
        return array(
            select a.ctid from slotwise.assignment a
            where a.worker = holder and a.id between first and last and (a.id in (select unnest(assignments))) is true);
    end if;
    return array(
        select held.ctid from unnest(assignments) reported (id),
            lateral (select a.ctid from slotwise.assignment a where a.worker = holder and a.id = reported.id offset 0) held);
end $$;

-- Closes those of the assignments that the worker holds, and returns them. `details` has their results or their
-- errors, by assignment.
create or replace function slotwise._close_attempts(
    holder uuid, assignments bigint[], reported slotwise.outcome, details jsonb, may_retry boolean, release_delay interval
) returns setof bigint
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    results constant jsonb := case when reported = 'completed' then details end;
    self record;
    alike record;
begin
    if slotwise._reads_one_snapshot() then
        perform slotwise._check_assignments_are_seen(holder, assignments);
    end if;
    select w.name, w.pool, w.end_reason into self from slotwise.worker w where w.id = holder;
    for alike in
        with closed as (
            delete from slotwise.assignment a where a.ctid = any ((select slotwise._held_rows(holder, assignments))::tid[])
            returning a.id, a.job_id, a.assigned_at, a.attempt, a.failures, a.member, a.in_gang, a.of_daemon, a.queue, a.devices,
            -- A plain job that completes, as nearly all do, leaves nothing to judge.
            case when reported <> 'completed' or a.in_gang or a.of_daemon then slotwise._judge_report(
                a, now, reported,
                case
                    when reported = 'lost' then format('lost: worker %s was %s', self.name, self.end_reason)
                    when reported <> 'completed' then details ->> a.id::text
                end,
                may_retry, release_delay
            ) end as judged
        ), ended as not materialized (
            select c.*, coalesce((judged).outcome, 'completed') as outcome,
                case when (judged).outcome is null then 'completed' else (judged).state end as state
            from closed c
        ), recorded as (
            insert into slotwise.history (
                job_id, finished_at, assignment, assigned_at, attempt, outcome, state, worker, member, devices, result,
                error, retry_at)
            select e.job_id, now, e.id, e.assigned_at, e.attempt, e.outcome, e.state, self.name,
                case when e.in_gang then e.member end, e.devices,
                case when results is not null then results -> e.id::text end, (judged).error, (judged).retry_at
            from ended e
        )
        select e.queue, e.outcome, e.state, array_agg(e.id) as assignments, array_agg(e.job_id) as job_ids,
            bool_or(e.in_gang or e.of_daemon) as needs_sweep,
            array_agg(row(
                e.job_id, (judged).retry_at, (select j.class from slotwise.job j where j.id = e.job_id), e.attempt,
                e.failures + (e.outcome not in ('released', 'preempted'))::int, null, 0, e.queue
            )::slotwise.deferred_item) filter (where (judged).retry_at is not null and not e.in_gang) as retries
        from ended e group by e.queue, e.outcome, e.state
    loop
        perform slotwise._publish('ended', holder, pool => self.pool, name => alike.outcome::text, ids => alike.assignments);
        if alike.outcome in ('failed', 'timed_out', 'lost', 'preempted') then
            perform slotwise._record_failures(alike.assignments[1], alike.job_ids, alike.outcome, now);
        end if;
        if alike.state is not null then
            perform slotwise._publish_finished(alike.queue, alike.state, alike.job_ids, now);
        end if;
        if alike.retries is not null then
            perform slotwise._admit(alike.retries);
        end if;
        if alike.needs_sweep then
            perform slotwise._publish('sweep');
        end if;
        return query select unnest(alike.assignments);
    end loop;
end $$;
