-- What operators do to workers, by name.

create or replace function slotwise._lock_known_worker(worker_name text) returns uuid
language plpgsql as $$
declare
    latest uuid;
begin
    perform slotwise._check_name('name', worker_name);
    select n.worker into latest from slotwise.worker_name n where n.name = _lock_known_worker.worker_name for update;
    if not found then
        raise no_data_found
            using message = format('no worker has the name %s; slotwise.workers lists them', slotwise._quoted(worker_name));
    end if;
    return latest;
end $$;

create or replace function slotwise._set_drained(worker_name text, is_drained boolean) returns void
language plpgsql as $$
declare
    latest constant uuid := slotwise._lock_known_worker(worker_name);
begin
    update slotwise.worker_name n set drained = is_drained where n.name = _set_drained.worker_name;
    -- Touching the worker's row sets off its fence.
    update slotwise.worker w set labels = w.labels where w.id = latest and w.ended_at is null;
    if found then
        perform slotwise._publish('worker', subject => latest), slotwise._wake_worker(latest, 'stop');
    end if;
end $$;

create or replace function slotwise.drain_worker(name text) returns void
language sql security definer as $$
    select slotwise._set_drained(name, true)
$$;

comment on function slotwise.drain_worker is
    'Gives the worker of this name no new jobs and stops or moves its daemons, across restarts too, until resume_worker.';

create or replace function slotwise.resume_worker(name text) returns void
language sql security definer as $$
    select slotwise._set_drained(name, false)
$$;

comment on function slotwise.resume_worker is 'Ends a drain.';

create or replace function slotwise.evict_worker(name text) returns void
language sql security definer as $$
    select slotwise._lock_known_worker(name);
    select slotwise._end_lives(name, 'evicted')
$$;

comment on function slotwise.evict_worker is
    'Takes a worker offline now, so that its jobs run elsewhere. If it is alive, it registers again.';
