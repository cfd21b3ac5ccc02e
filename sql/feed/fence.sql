-- Orders changes to workers and settings against rounds.
--
-- A round holds its pool's lock while it checks its plan against the feed and commits. A change takes that lock,
-- shared, only as it commits. So a round either sees the change or commits before it, and never waits for it.

create or replace function slotwise._try_lock_pool(pool text) returns boolean
language sql as $$
    select pg_try_advisory_xact_lock(x'736c6f70'::int, hashtext(pool))
$$;

create or replace function slotwise._await_round(pool text) returns void
language sql as $$
    select pg_advisory_xact_lock_shared(x'736c6f70'::int, hashtext(pool))
$$;

create or replace function slotwise._fence_worker() returns trigger
language plpgsql security definer as $$
begin
    perform slotwise._await_round(new.pool);
    return null;
end $$;

create or replace function slotwise._fence_queue() returns trigger
language plpgsql security definer as $$
declare
    old_pool text := coalesce(old.pool, 'default');
begin
    perform slotwise._await_round(old_pool);
    if new.pool <> old_pool then
        perform slotwise._check_queue_is_still(new.name);
    end if;
    return null;
end $$;

create or replace function slotwise._fence_daemon() returns trigger
language plpgsql security definer as $$
begin
    perform slotwise._await_round(coalesce((select q.pool from slotwise.queue q where q.name = old.queue), 'default'));
    return null;
end $$;

-- Only where it is missing, because replacing a trigger would lock its table. A migration that changes one drops it.
do $$
declare
    fenced constant regclass[] := array(select tgrelid from pg_trigger where tgname = 'fence');
begin
    if 'slotwise.worker'::regclass <> all (fenced) then
        create constraint trigger fence after update of labels, taken_over_at, ended_at on slotwise.worker
        initially deferred for each row execute function slotwise._fence_worker();
    end if;
    if 'slotwise.queue'::regclass <> all (fenced) then
        create constraint trigger fence after insert or update on slotwise.queue
        initially deferred for each row execute function slotwise._fence_queue();
    end if;
    if 'slotwise.daemon'::regclass <> all (fenced) then
        create constraint trigger fence after update or delete on slotwise.daemon
        initially deferred for each row execute function slotwise._fence_daemon();
    end if;
end $$;
