-- The lives of a worker's name. The latest holds the name; earlier ones that were taken over may still finish jobs.

-- Serialises what is done to one name, and returns its latest life.
create or replace function slotwise._lock_worker_name(worker_name text) returns uuid
language plpgsql as $$
declare
    latest uuid;
begin
    insert into slotwise.worker_name as n (name) values (_lock_worker_name.worker_name)
    on conflict (name) do update set drained = n.drained
    returning n.worker into latest;
    return latest;
end $$;

-- Takes a live worker offline. A sweep then declares its assignments lost.
create or replace function slotwise._end_life(worker uuid, why text) returns void
language plpgsql as $$
begin
    update slotwise.worker w set ended_at = clock_timestamp(), end_reason = why
    where w.id = _end_life.worker and w.ended_at is null;
    if found then
        perform slotwise._publish('worker', subject => worker), slotwise._publish('sweep'),
            slotwise._wake_worker(worker, 'stop');
    end if;
end $$;

create or replace function slotwise._end_lives(locked_name text, why text) returns void
language plpgsql as $$
begin
    perform slotwise._end_life(life, why)
    from unnest(array(select w.id from slotwise.worker w where w.name = locked_name and w.ended_at is null)) life;
end $$;

-- Frees a name for a new life, and lets its holder finish what it runs.
create or replace function slotwise._take_over(locked_name text, new_pool text) returns void
language plpgsql as $$
declare
    holder uuid;
begin
    -- Each pool is planned alone, so another one would not know what the earlier life holds.
    perform slotwise._refuse('take_over', format(
        'cannot move worker %s from pool %s to pool %s; drain it, and register it there once its jobs have ended',
        slotwise._quoted(locked_name), slotwise._quoted(w.pool), slotwise._quoted(new_pool)))
    from slotwise.worker w where w.name = locked_name and w.ended_at is null and w.pool <> new_pool;

    update slotwise.worker w set taken_over_at = clock_timestamp()
    where w.name = locked_name and w.ended_at is null and w.taken_over_at is null
    returning w.id into holder;
    if found then
        perform slotwise._publish('worker', subject => holder), slotwise._wake_worker(holder, 'stop');
    end if;
    -- A holder that was evicted may only be frozen. When it wakes, it must not take the name back.
    update slotwise.worker w set taken_over_at = clock_timestamp()
    where w.id = (select n.worker from slotwise.worker_name n where n.name = locked_name) and w.end_reason = 'evicted';
end $$;

-- Ends a life that was taken over if it holds nothing, and says whether it does. No round can add to it any more.
create or replace function slotwise._retire_if_empty(life uuid) returns boolean
language plpgsql as $$
begin
    if exists (select from slotwise.assignment a where a.worker = life) then
        return false;
    end if;
    -- A heartbeat does not wait. If the lock's holder leaves this life live, it is evicted for its silence.
    perform from slotwise.worker w where w.id = life for update skip locked;
    if found then
        perform slotwise._end_life(life, 'replaced');
    end if;
    return true;
end $$;

-- Whether the process of a life that has ended must leave the name to another. The life's row may be gone.
create or replace function slotwise._is_replaced(life uuid, life_name text) returns boolean
language plpgsql stable as $$
begin
    return exists (select from slotwise.worker w where w.id = life and (w.end_reason = 'replaced' or w.taken_over_at is not null))
        or exists (
            select from slotwise.worker w
            where w.name = life_name and w.ended_at is null and w.taken_over_at is null and w.id <> life);
end $$;

-- Refuses the process of an evicted life a name that is no longer its own.
create or replace function slotwise._check_may_return(life uuid, locked_name text) returns void
language plpgsql as $$
begin
    if not slotwise._is_replaced(life, locked_name) then
        return;
    end if;
    -- A failover or a restore can lose a life and bring back the one before it, which no process has any more.
    if not exists (select from slotwise.worker w where w.id = life) and exists (
        select from slotwise._worker w
        where w.name = locked_name and w.ended_at is null and w.taken_over_at is null and w.heard_at < slotwise._hearing_since()
    ) then
        raise serialization_failure using message = format(
            'the worker that has the name %s has been silent since an outage; try again until it is heard or evicted',
            slotwise._quoted(locked_name));
    end if;
    raise object_in_use using message = format('another worker has registered as %s', slotwise._quoted(locked_name));
end $$;

create or replace function slotwise._refuse_ended_life(worker uuid) returns void
language plpgsql as $$
begin
    raise no_data_found using message = format('worker %s is not registered; register it again', worker);
end $$;
