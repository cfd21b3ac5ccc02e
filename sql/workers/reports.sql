-- What a worker says of its assignments: completed, failed or released.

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

create or replace function slotwise.complete_many(
    worker uuid, assignments bigint[], results jsonb[] = null, exit_statuses int[] = null
) returns setof bigint
language plpgsql security definer as $$
declare
    result_of jsonb;
begin
    if results is not null then
        perform slotwise._check_size('result', max(octet_length(result::text))) from unnest(results) result;
        result_of := slotwise._by_assignment('results', assignments, results);
    end if;
    if exit_statuses is not null then
        perform slotwise._record_exits(worker, assignments, exit_statuses);
    end if;
    return query select slotwise._close_attempts(worker, assignments, 'completed', result_of, false, null);
    if found then
        perform slotwise._lift_backpressure(worker);
    end if;
end $$;

comment on function slotwise.complete_many is 'Completes assignments, each with its result, and returns those accepted.';

create or replace function slotwise.complete(worker uuid, assignment bigint, result jsonb = null, exit_status int = null)
returns boolean
language plpgsql security definer as $$
begin
    return exists (select from slotwise.complete_many(
        worker, array[assignment], case when result is not null then array[result] end,
        case when exit_status is not null then array[exit_status] end));
end $$;

comment on function slotwise.complete is
    'Completes an assignment. False, with nothing changed, unless this worker holds it and it is open.';

create or replace function slotwise.fail_many(
    worker uuid, assignments bigint[], errors text[], retry boolean = true, exit_statuses int[] = null
) returns setof bigint
language plpgsql security definer as $$
declare
    cut_errors constant text[] := case when errors is not null then array(select slotwise._cut(unnest(errors))) end;
begin
    perform slotwise._record_exits(worker, assignments, exit_statuses);
    return query select slotwise._close_attempts(worker, assignments, 'failed',
        slotwise._by_assignment('errors', assignments, cut_errors), coalesce(retry, true), null);
    if found then
        perform slotwise._lift_backpressure(worker);
    end if;
end $$;

comment on function slotwise.fail_many is 'Fails assignments, each with its error, and returns those accepted.';

create or replace function slotwise.fail(
    worker uuid, assignment bigint, error text, retry boolean = true, exit_status int = null
) returns boolean
language plpgsql security definer as $$
begin
    return exists (select from slotwise.fail_many(worker, array[assignment], array[error], retry, array[exit_status]));
end $$;

comment on function slotwise.fail is
    'Fails an assignment. The job retries after a back-off while it has attempts left, unless retry is false.';

create or replace function slotwise.release_many(
    worker uuid, assignments bigint[], delay interval = '0', backpressure boolean = false, exit_statuses int[] = null
) returns setof bigint
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    perform slotwise._check_interval('delay', delay, true), slotwise._record_exits(worker, assignments, exit_statuses);
    return query select slotwise._close_attempts(worker, assignments, 'released', null, true, coalesce(delay, '0'));
    if found and backpressure then
        insert into slotwise.backpressure values (worker, clock_timestamp() + interval '5 seconds');
        perform slotwise._publish('worker', subject => worker);
    end if;
end $$;

comment on function slotwise.release_many is 'Hands assignments back without charge, and returns those accepted.';

create or replace function slotwise.release(
    worker uuid, assignment bigint, delay interval = '0', backpressure boolean = false, exit_status int = null
) returns boolean
language plpgsql security definer as $$
begin
    return exists (select from slotwise.release_many(worker, array[assignment], delay, backpressure, array[exit_status]));
end $$;

comment on function slotwise.release is
    'Hands an assignment back without charge. Backpressure pauses the worker until it finishes a job or 5 s pass.';
