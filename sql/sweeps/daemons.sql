-- Records how the runs of daemons ended, for the planner to decide what follows.

create or replace function slotwise._sweep_daemons() returns bigint
language plpgsql as $$
declare
    run record;
    changed bigint := 0;
begin
    for run in
        select r.ctid, r.worker_name, coalesce(h.finished_at, clock_timestamp()) as ended_at, h.error,
            case
                -- A run that its worker handed back counts as lost, so that it restarts with a back-off.
                when r.stopping or h.state = 'cancelled' and h.outcome <> 'released' then 'stopped'
                when h.outcome = 'completed' then 'completed'
                when h.outcome = 'failed' then 'failed'
                else 'lost'
            end as ending
        from slotwise.daemon_run r
            left join lateral (select * from slotwise.history h where h.job_id = r.job_id limit 1) h on true
        where r.assignment is not null
            and (select true from slotwise.assignment a where (a.worker, a.id) = (r.worker, r.assignment)) is null
        for update of r skip locked
    loop
        update slotwise.daemon_run r
        set assignment = null, ended_at = run.ended_at, ending = run.ending,
            error = case when run.ending <> 'stopped' then run.error end,
            quick_ends = case
                when run.ending = 'stopped' or run.ended_at - r.started_at >= interval '1 minute' then 0
                else r.quick_ends + 1
            end
        where r.ctid = run.ctid;
        perform slotwise._publish('worker', subject => n.worker) from slotwise.worker_name n where n.name = run.worker_name;
        changed := changed + 1;
    end loop;
    return changed;
end $$;
