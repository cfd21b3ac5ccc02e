-- What would get work going again, for `explain` and `health`. A command comes last, after "run: ".

-- For each worker that holds its name and takes no jobs.
create or replace view slotwise._worker_remedy as
select w.name, w.pool, w.condition, stuck.assignment is not null as is_stuck,
    case
        when stuck.assignment is not null then format(
            'worker %s has not ended a job that it was told to stop; to end all its jobs now, run: %s',
            w.name, slotwise._command('evict', w.name))
        when w.condition = 'unhealthy' then format('worker %s is silent; restart it, or start another', w.name)
        when w.condition = 'draining' then format(
            'worker %s is drained; start another or, to give it jobs again, run: %s', w.name, slotwise._command('resume', w.name))
        else format('worker %s has asked for a pause; wait for that to end, or start another', w.name)
    end as remedy
from slotwise._worker w
    left join lateral (
        select s.assignment from slotwise._open_stop s
        where s.worker = w.id and statement_timestamp() - s.requested_at >= w.stop_timeout limit 1
    ) stuck on true
where w.ended_at is null and w.taken_over_at is null and w.condition <> 'ready';

-- The end of a remedy that starts a worker for this kind.
create or replace function slotwise._how_to_run(kind text, variadic flags text[]) returns text
language sql stable as $$
    select case kind
        when 'slotwise.command' then ', run: slotwise worker --accept-commands ' || quoted.flags
        else format(', with your program as COMMAND, run: slotwise worker %s %s -- COMMAND',
            quoted.flags, slotwise._shell_word('--kind=' || kind))
    end
    from (select string_agg(slotwise._shell_word(flag), ' ') from unnest(flags) flag) as quoted (flags)
$$;

-- For a job that is queued. The planner has found the obstacle, and this only words the way past it.
create or replace view slotwise._waiting_remedy as
select r.job_id,
    case coalesce(r.obstacle, r.reason)
        when 'paused' then 'to resume the queue, run: ' || slotwise._command('resume-queue', j.queue)
        when 'no_scheduler' then 'to start a scheduler, run: slotwise scheduler'
        when 'no_worker' then 'to start a worker' || wording.equipped
            || slotwise._how_to_run(j.kind, '--pool=' || r.pool, '--queue=' || j.queue)
        when 'labels' then
            'start a worker whose labels meet the selector, or replace all the labels of one with slotwise set-labels'
        when 'too_large' then case
            -- No larger worker would help, whatever the shortfall says.
            when r.detail like '% is a device: a job gets whole units%' then 'ask for whole units, or for less than 1,'
            when r.shortfall @? '$.keyvalue() ? (@.key like_regex "[.]memory$")' then
                'start workers that have what is lacking and declare the size of their units with --device-memory, or ask for less'
            else 'start workers that have what is lacking, or ask for less'
        end || ' with slotwise update or, ' || wording.cancel || slotwise._command('cancel', j.id::text)
        when 'concurrency_key' then 'wait for a job with that key to end, since the limit was fixed at the enqueue'
        when 'concurrency_limit' then 'wait for running jobs to end or, to lift the limit, run: '
            || slotwise._command('configure-queue', '--reset=concurrency-limit', j.queue)
        when 'rate_limit' then 'wait or, to lift the limit, run: '
            || slotwise._command('configure-queue', '--reset=rate-limit', j.queue)
        when 'max_resources' then 'wait for the queue''s jobs to end, or ' || past.max_resources
        when 'above_max_resources' then wording.too_large || past.max_resources
        when 'tenant_max_resources' then 'wait for the tenant''s jobs to end, or ' || past.tenant_max_resources
        when 'above_tenant_max_resources' then wording.too_large || past.tenant_max_resources
        when 'guarantee' then 'wait for the queue''s jobs to end, or raise its guarantee' || past.guarantee
        when 'above_guarantee' then wording.too_large || 'raise the queue''s guarantee' || past.guarantee
        when 'preempting' then 'wait while the jobs that were told to stop save their work'
        when 'not_ready' then (select w.remedy from slotwise._worker_remedy w where w.name = r.worker)
        when 'daemons' then (
            select format('daemons hold the room; start more workers or, to stop daemon %s everywhere, run: %s',
                d.daemon, slotwise._command('stop-daemon', d.daemon))
            from slotwise.daemon_run d where d.worker_name = r.worker and d.assignment is not null and not d.stopping
            order by d.daemon limit 1)
        when 'home_full' then 'wait for room on that worker' || coalesce(wording.unbind || slotwise._command(
            'unbind', '--pool=' || r.pool, j.sticky_key), '')
        when 'home_offline' then coalesce(
            'start that worker' || wording.unbind || slotwise._command('unbind', '--pool=' || r.pool, j.sticky_key),
            'to start that worker' || wording.equipped
                || slotwise._how_to_run(j.kind, '--name=' || r.worker, '--pool=' || r.pool))
        when 'home_unfit' then 'restart that worker with what the job needs' || coalesce(
            wording.unbind || slotwise._command('unbind', '--pool=' || r.pool, j.sticky_key),
            ', or enqueue a job without sticky_worker and then, ' || wording.cancel || slotwise._command('cancel', j.id::text))
        when 'pending' then (
            select 'a scheduler is in trouble; to see what to do, run: slotwise health' from slotwise._scheduler s
            where s.alive and (s.refused_rounds @> jsonb_build_array(jsonb_build_object('pool', r.pool))
                or s.failing_chores @> '[{"chore": "rounds"}]')
            limit 1)
        else 'wait for running jobs to end, or start more workers'
    end as remedy
from slotwise._waiting_reason r,
    lateral (select * from slotwise.job j where j.id = r.job_id offset 0) j,
    lateral (
        select 'to cancel this one, run: ',
            -- A job that names its worker is not freed by a change to its key.
            case when j.sticky_worker is null then ' or, to let the key find another home, run: ' end,
            case when num_nonnulls(j.requires, j.slots, j.resources, j.gang) > 0
                then ', to which you add the labels and room that the job needs' else '' end,
            'the job alone is too large for that, so '
    ) as wording (cancel, unbind, equipped, too_large),
    lateral (
        select less || slotwise._command('configure-queue', '--reset=max-resources', j.queue),
            less || slotwise._command('configure-queue', '--reset=tenant-max-resources', j.queue),
            case when j.parsed ? 'preemptible' then ', or enqueue the job as preemptible, so that it can borrow'
                else ' or, to let its jobs borrow and be preempted, run: ' || slotwise._command('configure-queue', '--preemptible', j.queue)
            end
        from (select 'ask for less with slotwise update or, to lift the maximum, run: ') as advice (less)
    ) as past (max_resources, tenant_max_resources, guarantee);
