-- Completion. A report may sit in the handler's open transaction, so it locks only its own assignments.

-- Pairs assignments with what was reported for each, as an object to look them up in.
create or replace function slotwise._by_assignment(argument text, assignments bigint[], reported anyarray) returns jsonb
language plpgsql as $$
begin
    if cardinality(reported) <> cardinality(assignments) then
        perform slotwise._refuse(argument,
            format('has %s entries for %s assignments', cardinality(reported), cardinality(assignments)));
    end if;
    return (
        select jsonb_object_agg(id, value) from unnest(assignments, reported) as report (id, value)
        where id is not null and value is not null);
end $$;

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

-- A worker that finishes a job has room again.
create or replace function slotwise._lift_backpressure(finisher uuid) returns void
language plpgsql as $$
begin
    if exists (select from slotwise.backpressure b where b.worker = finisher) then
        delete from slotwise.backpressure where ctid = any (array(
            select b.ctid from slotwise.backpressure b where b.worker = finisher for update skip locked));
        perform slotwise._publish('worker', subject => finisher);
    end if;
end $$;

create or replace function slotwise.complete_many(worker uuid, assignments bigint[], results jsonb[] = null)
returns setof bigint
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    now constant timestamptz := clock_timestamp();
    self record;
    result_of jsonb;
    batch record;
begin
    if results is not null then
        perform slotwise._check_size('result', max(octet_length(result::text))) from unnest(results) result;
        result_of := slotwise._by_assignment('results', assignments, results);
    end if;
    select w.name, w.pool into self from slotwise.worker w where w.id = worker;

    for batch in
        with closed as (
            delete from slotwise.assignment a where a.ctid = any ((select slotwise._held_rows(worker, assignments))::tid[])
            returning a.*, case
                when a.in_gang then null
                when a.of_daemon and exists (select from slotwise.stop s where (s.worker, s.assignment) = (a.worker, a.id) offset 0)
                    then 'cancelled'
                else 'completed'
            end::slotwise.final_state as state
        ), recorded as (
            insert into slotwise.history
                (job_id, finished_at, assignment, assigned_at, attempt, outcome, state, worker, member, devices, result)
            select c.job_id, now, c.id, c.assigned_at, c.attempt, 'completed', c.state, self.name,
                case when c.in_gang then c.member end, c.devices,
                case when result_of is not null then result_of -> c.id::text end
            from closed c
        )
        select c.queue, c.state, array_agg(c.id) as assignments, array_agg(c.job_id) as job_ids,
            bool_or(c.in_gang or c.of_daemon) as needs_sweep
        from closed c group by c.queue, c.state
    loop
        perform slotwise._publish('ended', worker, pool => self.pool, name => 'completed', ids => batch.assignments);
        if batch.state is not null then
            perform slotwise._publish_finished(batch.queue, batch.state, batch.job_ids, now);
        end if;
        if batch.needs_sweep then
            perform slotwise._publish('sweep');
        end if;
        perform slotwise._lift_backpressure(worker);
        return query select unnest(batch.assignments);
    end loop;
end $$;

comment on function slotwise.complete_many is 'Completes assignments, each with its result, and returns those accepted.';

create or replace function slotwise.complete(worker uuid, assignment bigint, result jsonb = null) returns boolean
language plpgsql security definer as $$
begin
    return exists (
        select from slotwise.complete_many(worker, array[assignment], case when result is not null then array[result] end));
end $$;

comment on function slotwise.complete is
    'Completes an assignment. False, with nothing changed, unless this worker holds it and it is open.';
