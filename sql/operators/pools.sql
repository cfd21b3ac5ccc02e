-- Settings of pools.

create or replace view slotwise._pool_defaults as
select null::text as name, interval '10 seconds' as unhealthy_after, interval '30 seconds' as evict_after,
    interval '60 seconds' as stop_timeout, interval '30 seconds' as reserve_after, 0.9 as busy_above, 0 as min_workers,
    100000 as max_workers, 'turns' as fairness;

create or replace function slotwise._ensure_pool(pool_name text) returns slotwise.pool
language plpgsql as $$
begin
    -- Looked up first, because an insert would wait for a transaction that is configuring the pool.
    if not exists (select from slotwise.pool where name = pool_name) then
        insert into slotwise.pool
        select pool_name, unhealthy_after, evict_after, stop_timeout, reserve_after, busy_above, min_workers, max_workers
        from slotwise._pool_defaults on conflict do nothing;
        perform slotwise._publish('settings');
    end if;
    return (select p from slotwise.pool p where p.name = pool_name);
end $$;

create or replace function slotwise.configure_pool(
    pool text,
    unhealthy_after interval = null,
    evict_after interval = null,
    stop_timeout interval = null,
    reserve_after interval = null,
    busy_above numeric = null,
    min_workers int = null,
    max_workers int = null,
    reset text[] = null,
    fairness text = null
) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    old slotwise.pool;
    new slotwise.pool;
begin
    perform
        slotwise._check_name('pool', pool),
        slotwise._check_interval('unhealthy_after', unhealthy_after, false),
        slotwise._check_interval('evict_after', evict_after, false),
        slotwise._check_interval('stop_timeout', stop_timeout, true),
        slotwise._check_interval('reserve_after', reserve_after, true),
        slotwise._check_at_least('min_workers', min_workers, 0),
        slotwise._check_at_least('max_workers', max_workers, 0),
        slotwise._check_choice('fairness', fairness, '{turns, usage}');
    if busy_above <= 0 or busy_above > 1 then
        perform slotwise._refuse('busy_above', format('must be a share above 0 and up to 1, not %s', busy_above));
    end if;

    perform slotwise._ensure_pool(pool);
    select * into old from slotwise.pool p where p.name = pool for update;
    new := jsonb_populate_record(old, slotwise._changes(
        jsonb_build_object(
            'unhealthy_after', unhealthy_after, 'evict_after', evict_after, 'stop_timeout', stop_timeout,
            'reserve_after', reserve_after, 'busy_above', busy_above, 'min_workers', min_workers, 'max_workers', max_workers,
            'fairness', fairness),
        reset, (select to_jsonb(d) from slotwise._pool_defaults d)));
    if new.min_workers > new.max_workers then
        perform slotwise._refuse('min_workers', format('would be %s, above max_workers %s', new.min_workers, new.max_workers));
    end if;

    update slotwise.pool p
    set (name, unhealthy_after, evict_after, stop_timeout, reserve_after, busy_above, min_workers, max_workers, fairness)
        = row(new.*)
    where p.name = pool;
    perform slotwise._publish('settings');

    -- Workers learn of a quicker pace from their next heartbeat, so they are asked for one now.
    if least(new.unhealthy_after, new.evict_after) < least(old.unhealthy_after, old.evict_after) then
        perform slotwise._wake_worker(w.id, 'stop') from slotwise.worker w where w.pool = pool and w.ended_at is null;
    end if;
end $$;

comment on function slotwise.configure_pool is
    'Sets how a pool judges its workers and shares them. A setting left out keeps its value; "reset" names those to put back to defaults.';
