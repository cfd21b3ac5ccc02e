-- Why a job waits, and what would get it to run. Reasons about workers are the planner's verdicts, and are not judged
-- again here.

create or replace function slotwise._explain_running(job bigint, attempt int, out detail text, out remedy text)
language plpgsql stable as $$
declare
    held record;
begin
    select min(w.name) as first_worker, count(distinct w.name) as workers, min(a.stop) as stop,
        min(a.preempted_by) as preempted_by,
        min(w.name) filter (where w.condition = 'unhealthy') as silent, min(w.name) filter (where w.condition = 'offline') as gone
    into held
    from slotwise.attempts a, lateral (select * from slotwise._worker w where w.id = a.worker_id offset 0) w
    where a.job_id = job and a.outcome is null;

    detail := case
        when held.workers = 0 then format('the members of attempt %s have ended, and a scheduler has yet to settle it', attempt)
        when held.gone is not null then
            format('attempt %s was on %s, which is offline, and a scheduler has yet to end it', attempt, held.gone)
        when held.silent is not null then format('attempt %s is on %s, which has fallen silent', attempt, held.silent)
        when held.workers = 1 then format('attempt %s runs on %s', attempt, held.first_worker)
        else format('attempt %s runs on %s workers, among them %s', attempt, held.workers, held.first_worker)
    end || coalesce(', and has been told to stop as ' || held.stop, '') || coalesce(' by job ' || held.preempted_by, '');
    if held.silent is not null then
        remedy := 'wait for the worker to be heard or evicted or, to evict it now, run: ' || slotwise._command('evict', held.silent);
    end if;
end $$;

create or replace function slotwise._explain_blocked(
    job bigint, depends_on bigint[], after_batch text, run_if text,
    out reason text, out detail text, out shortfall jsonb, out remedy text
)
language plpgsql stable as $$
declare
    parents constant bigint[] := array(
        select distinct id from unnest(depends_on) id, slotwise._final_state(id) state
        where state is null or state <> 'completed' and run_if = 'completed' order by id);
    batch record;
    circle record;
begin
    select * into batch from slotwise._batch_standing(after_batch);
    if after_batch is not null and (batch.unfinished > 0 or parents = '{}') then
        reason := 'after_batch';
        shortfall := jsonb_build_object('jobs', batch.unfinished);
        if batch.unfinished = 0 then
            detail := format('batch %s has ended, and a scheduler has yet to act on that', slotwise._quoted(after_batch));
        else
            detail := format('waits for batch %s, which has %s of %s jobs left', slotwise._quoted(after_batch), batch.unfinished, batch.total)
                || case when parents = '{}' then '' else format(', and for %s of the jobs it depends on', cardinality(parents)) end;
            select * into circle from slotwise._describe_circle(job);
            detail := detail || coalesce('; ' || circle.detail, '');
            remedy := coalesce(circle.remedy, 'to see how far it is, run: ' || slotwise._command('batch', after_batch));
        end if;
    else
        reason := 'depends_on';
        shortfall := jsonb_build_object('jobs', cardinality(parents));
        detail := case
            when parents = '{}' and run_if <> 'completed' then 'the jobs it depends on have ended, and a scheduler has yet to act on that'
            when parents = '{}' then 'the jobs it depends on have completed, and a scheduler has yet to queue it'
            when cardinality(parents) = 1 then format('waits for job %s', parents[1])
            else format('waits for %s jobs, first %s', cardinality(parents), array_to_string(parents[1:5], ', '))
        end;
        if parents <> '{}' then
            remedy := 'to see what that job waits for, run: ' || slotwise._command('explain', parents[1]::text);
        end if;
    end if;
end $$;

-- Verdicts are on classes, but room is held for one job. Without a row if none is held for this one.
create or replace function slotwise._explain_preempting(job bigint, pool_name text) returns table (detail text, remedy text)
language plpgsql stable as $$
declare
    victims constant bigint[] := slotwise._awaited_victims(pool_name, job);
begin
    return query
    select 'room is held for it, and ' || case cardinality(victims)
            when 0 then 'the jobs that had it have ended'
            when 1 then format('it waits for job %s to stop', victims[1])
            else format('it waits for jobs %s%s to stop', array_to_string(victims[1:20], ', '),
                case when cardinality(victims) > 20 then format(' and %s more', cardinality(victims) - 20) end)
        end,
        case when victims <> '{}' then
            'wait while they save their work; to see where one runs, run: ' || slotwise._command('explain', victims[1]::text)
        end
    where victims is not null;
end $$;

-- It may read every running job, since no index has their keys.
create or replace function slotwise._remedy_for_key(key text, pool_name text) returns text
language sql stable as $$
    select '; to free the place of one now, run: ' || slotwise._command('cancel', a.job_id::text)
    from slotwise.assignment a
    where (select j.concurrency_key = key from slotwise.job j where j.id = a.job_id)
        and (select w.pool = pool_name from slotwise.worker w where w.id = a.worker)
    limit 1
$$;

-- For a job that has ended without completing.
create or replace function slotwise._remedy_for_end(job bigint, daemon_name text) returns text
language plpgsql stable as $$
begin
    if daemon_name is null then
        return coalesce(
            'it cannot be retried as things stand: ' || slotwise.explain_retry(job),
            'to queue it again, run: ' || slotwise._command('retry', job::text));
    end if;
    return (
        select case d.restart
            when 'never' then format(
                'daemon %s does not restart by itself; change it with put-daemon, or put it again as it is after you run: %s',
                d.name, slotwise._command('stop-daemon', d.name))
            else format('daemon %s starts a new run by itself wherever it is wanted; put-daemon changes what it runs', d.name)
        end
        from slotwise.daemon d where d.name = daemon_name);
end $$;

create or replace function slotwise.explain(
    job_id bigint, out reason text, out detail text, out shortfall jsonb, out remedy text
)
language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
    job record;
    pool_name text;
    preempting record;
begin
    perform slotwise._check_job_exists(job_id);
    select j.state, j.run_at, j.attempt, j.finished_at, j.depends_on, j.after_batch, j.run_if, j.concurrency_key, j.daemon,
        case when j.error is not null then slotwise._quoted(slotwise._cause(j.error)) end as error
    into job from slotwise.jobs j where j.id = job_id;
    reason := job.state;

    case job.state
    when 'running' then
        select e.detail, e.remedy into detail, remedy from slotwise._explain_running(job_id, job.attempt) e;
    when 'scheduled' then
        detail := format('attempt %s is due at %s', job.attempt + 1, date_trunc('second', job.run_at))
            || coalesce('; the last error was ' || job.error, '');
    when 'blocked' then
        select * into reason, detail, shortfall, remedy
        from slotwise._explain_blocked(job_id, job.depends_on, job.after_batch, job.run_if);
    when 'queued' then
        select r.reason, r.detail, r.shortfall, (select m.remedy from slotwise._waiting_remedy m where m.job_id = job_id)
            || coalesce(case r.obstacle when 'concurrency_key' then slotwise._remedy_for_key(job.concurrency_key, r.pool) end, ''),
            r.pool
        into reason, detail, shortfall, remedy, pool_name
        from slotwise._waiting_reason r where r.job_id = job_id;
        select * into preempting from slotwise._explain_preempting(job_id, pool_name);
        if found and reason not in ('paused', 'no_scheduler') then
            select 'preempting', preempting.detail, '{}', preempting.remedy into reason, detail, shortfall, remedy;
        end if;
    else
        detail := format('%s at %s', job.state, date_trunc('second', job.finished_at)) || coalesce(': ' || job.error, '');
        if job.state <> 'completed' then
            remedy := slotwise._remedy_for_end(job_id, job.daemon);
        end if;
    end case;
end $$;

comment on function slotwise.explain is
    'Why a job waits: a reason, a sentence, what is lacking as numbers, and the remedy. Gives the state of a job that does not wait.';
