-- Commits a plan. The plan was made outside any transaction, so it is checked here, under the pool's lock, against
-- everything that happened since its snapshot. Being one statement, this holds no lock while a replica stalls.

create or replace function slotwise._plan_is_stale(pool_name text, since pg_snapshot, since_generation bigint, workers uuid[])
returns boolean
language plpgsql stable as $$
begin
    return not slotwise._feed_reaches(since_generation) or exists (
        select from slotwise._events_since(since) e
        where e.topic = 'settings'
            or e.topic in ('round', 'binding') and e.pool = pool_name
            or e.topic = 'worker' and e.subject = any (workers));
end $$;

create or replace function slotwise._with_gangs(job_ids bigint[], extras jsonb) returns bigint[]
language plpgsql immutable as $$
begin
    return job_ids || array(select jsonb_path_query(extras, '$.gangs[*].job')::bigint);
end $$;

-- Carries out the parts of a plan that most rounds do not have, and returns the attempts to open for them, by number.
create or replace function slotwise._prepare_extras(pool_name text, now timestamptz, extras jsonb)
returns slotwise.assignment[]
language plpgsql as $$
begin
    if extras -> 'stops' <> '[]' then
        perform slotwise._order_stops(extras -> 'stops');
    end if;
    if extras -> 'preemptions' <> 'null' then
        perform slotwise._order_preemptions(pool_name, now, extras -> 'preemptions');
    end if;
    perform slotwise._keep_homes(pool_name, now, b.sticky_key, b.workers)
    from jsonb_to_recordset(extras -> 'bindings') as b (sticky_key text, workers text[]);
    perform slotwise._keep_note(pool_name, note) from jsonb_array_elements(extras -> 'notes') note where slotwise._holder_in(note) is null;
    perform slotwise._keep_turns(pool_name, t.subject, t.turns)
    from jsonb_to_recordset(extras -> 'tenant_turns') as t (subject jsonb, turns jsonb);
    insert into slotwise.rate_grant
    select g.queue, now, g.count from jsonb_to_recordset(extras -> 'grants') as g (queue text, count int);

    return array(
        select slotwise._prepare_daemon_run(now, s.daemon, s.worker, s.devices)
        from jsonb_to_recordset(extras -> 'daemon_starts') as s (daemon text, worker uuid, devices jsonb)
        union all
        select slotwise._prepare_gang(now, g.job, g.class, g.members)
        from jsonb_to_recordset(extras -> 'gangs') as g (job bigint, class uuid, members jsonb));
end $$;

-- `status` is one of:
--   committed  with `first_assignment` if the jobs were all placed, in order, under consecutive numbers
--   stale      the feed has something that the plan did not know
--   impaired   time has changed the condition of a worker in the plan
--   locked     another round, or a change to the pool, is committing
--
-- `starts` sums up each queue in the plan as {"queue", "jobs", "total_wait", "max_wait"}. _open_attempts describes the arrays.
create or replace function slotwise._commit_round(
    revision int, pool_name text, replica uuid, since text, since_generation bigint, planned_workers uuid[],
    classes uuid[], first_jobs bigint[], last_jobs bigint[], gapless boolean[], starts jsonb,
    job_ids bigint[], places int[], job_classes int[], job_workers int[], devices jsonb, extras jsonb,
    out status text, out first_assignment bigint, out assigned_at bigint, out xid text
)
language plpgsql security definer set lock_timeout = '1s' as $$
declare
    now timestamptz;
    prepared slotwise.assignment[] := '{}';
begin
    assert current_setting('transaction_isolation') = 'read committed', 'a round must see what commits before its lock';
    if not (slotwise._try_lock_pool(pool_name) and pg_try_advisory_xact_lock(x'736c6f74'::int, 2)) then
        status := 'locked';
    elsif slotwise._plan_is_stale(pool_name, since::pg_snapshot, since_generation, planned_workers) then
        status := 'stale';
    elsif exists (select from slotwise._worker w where w.id = any (planned_workers) and w.condition <> 'ready') then
        status := 'impaired';
    end if;
    if status is not null then
        return;
    end if;
    -- A migration holds the lock on the numbers too, so none can commit between here and the end.
    perform slotwise._check_revision('this scheduler', revision);

    if exists (select from slotwise.cancellation) then
        perform slotwise._carry_out_cancellations(slotwise._with_gangs(job_ids, extras));
    end if;

    now := clock_timestamp();
    if extras is not null then
        prepared := slotwise._prepare_extras(pool_name, now, extras);
    end if;
    first_assignment := slotwise._open_attempts(
        pool_name, now, planned_workers, classes, first_jobs, last_jobs, gapless, job_ids, places, job_classes, job_workers,
        devices, prepared);
    if extras @? '$.notes[*].topic ? (@ starts with "held_room:")' then
        perform slotwise._keep_held_room(pool_name, extras -> 'notes', slotwise._with_gangs(job_ids, extras));
    end if;

    perform slotwise._publish_classes(classes, first_jobs);
    insert into slotwise.event (topic, subject, number, pool, name, total_wait, max_wait)
    select 'round'::slotwise.topic, replica, null::bigint, pool_name, null, null::float8, null::float8
    union all
    select 'started', null, s.jobs, null, s.queue, s.total_wait, s.max_wait
    from jsonb_to_recordset(starts) as s (queue text, jobs bigint, total_wait float8, max_wait float8);

    perform slotwise._wake_worker(worker, 'assignments') from unnest(planned_workers) worker;
    status := 'committed';
    assigned_at := slotwise._micros(now);
    xid := pg_current_xact_id();
end $$;
