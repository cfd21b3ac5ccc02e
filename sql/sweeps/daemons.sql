-- Records how the runs of daemons ended, for the planner to decide what follows, and removes those of stopped daemons.

-- Does nothing to a run that is open, recorded or locked, and then returns null. Otherwise, the bytes that it copied.
create or replace function slotwise._record_daemon_end(run_worker text, run_daemon text) returns bigint
language plpgsql as $$
declare
    run record;
begin
    select r.ctid, r.job_id, coalesce(h.finished_at, clock_timestamp()) as ended_at, h.error,
        case
            -- A run that its worker handed back counts as lost, so that it restarts with a back-off.
            when r.stopping or h.state = 'cancelled' and h.outcome <> 'released' then 'stopped'
            when h.outcome = 'completed' then 'completed'
            when h.outcome = 'failed' then 'failed'
            else 'lost'
        end as ending
    into run
    from slotwise.daemon_run r
        left join lateral (select * from slotwise.history h where h.job_id = r.job_id limit 1) h on true
    where (r.worker_name, r.daemon) = (run_worker, run_daemon) and r.assignment is not null
        and (select true from slotwise.assignment a where (a.worker, a.id) = (r.worker, r.assignment)) is null
    for update of r skip locked;
    if not found then
        return null;
    end if;

    update slotwise.daemon_run r
    set assignment = null, stop_at = null, ended_at = run.ended_at, ending = run.ending,
        error = case when run.ending <> 'stopped' then run.error end,
        quick_ends = case
            when run.ending = 'stopped' or run.ended_at - r.started_at >= interval '1 minute' then 0
            else r.quick_ends + 1
        end
    where r.ctid = run.ctid;
    delete from slotwise.readiness said where said.job_id = run.job_id;
    perform slotwise._publish('worker', subject => n.worker) from slotwise.worker_name n where n.name = run_worker;
    return coalesce(octet_length(run.error), 0);
end $$;

create or replace function slotwise._sweep_daemons(after jsonb, max_rows int, max_bytes int) returns slotwise.sweep_work
language plpgsql as $$
declare
    run record;
    copied bigint;
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    for run in
        select r.worker_name, r.daemon, r.assignment is not null
            and (select true from slotwise.assignment a where (a.worker, a.id) = (r.worker, r.assignment)) is null as has_ended
        from slotwise.daemon_run r
        where (r.worker_name, r.daemon) > (slotwise._name_in(after, 0), slotwise._name_in(after, 1))
        order by r.worker_name, r.daemon limit max_rows
    loop
        step.rows := step.rows + 1;
        copied := case when run.has_ended then slotwise._record_daemon_end(run.worker_name, run.daemon) end;
        if copied is not null then
            step.bytes := step.bytes + copied;
            step.changed := step.changed + 1;
        end if;
        if step.rows >= max_rows or step.bytes >= max_bytes then
            step.resume_at := jsonb_build_array(run.worker_name, run.daemon);
            exit;
        end if;
    end loop;
    return step;
end $$;

-- A stopped daemon's options have served once its last run has gone.
create or replace function slotwise._forget_options(stopped text) returns void
language plpgsql as $$
begin
    delete from slotwise.daemon_option where ctid = (
        select o.ctid from slotwise.daemon_option o
        where o.daemon = stopped and (select true from slotwise.daemon d where d.name = stopped) is null
            and (select true from slotwise.daemon_run r where r.daemon = stopped limit 1) is null
        for update skip locked);
end $$;

create or replace function slotwise._sweep_old_daemon_runs(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql as $$
declare
    seen bigint;
    last jsonb;
    stopped text[]; -- the daemon of each run that is removed
begin
    with page as (
        select r.ctid, r.worker_name, r.daemon from slotwise.daemon_run r
        where (r.worker_name, r.daemon) > (slotwise._name_in(after, 0), slotwise._name_in(after, 1))
        order by r.worker_name, r.daemon limit max_rows
    ), removed as (
        delete from slotwise.daemon_run where ctid = any (array(
            select r.ctid from slotwise.daemon_run r
            where r.ctid = any (array(select p.ctid from page p))
                and r.assignment is null and (select true from slotwise.daemon d where d.name = r.daemon) is null
            for update skip locked))
        returning daemon
    )
    select (select count(*) from page), array(select daemon from removed),
        (select jsonb_build_array(worker_name, daemon) from page order by worker_name desc, daemon desc limit 1)
    into seen, stopped, last;
    perform slotwise._forget_options(name) from (select distinct unnest(stopped)) as gone (name);
    return slotwise._page_done(seen, max_rows, cardinality(stopped), last);
end $$;
