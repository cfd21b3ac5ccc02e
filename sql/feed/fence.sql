-- Orders changes to workers and settings against rounds.
--
-- A round holds its pool's lock while it checks its plan against the feed and commits. A change takes that lock,
-- shared, only as it commits. So a round either sees the change or commits before it, and never waits for it.

create or replace function slotwise._try_lock_pool(pool text) returns boolean
language sql as $$
    select pg_try_advisory_xact_lock(x'736c6f70'::int, hashtext(pool))
$$;

create or replace function slotwise._fence_at_commit(pool text, repeats int = 0) returns void
language plpgsql as $$
begin
    set constraints slotwise.fence deferred;
    insert into slotwise.fence_request values (pool, statement_timestamp(), repeats);
end $$;

-- SET CONSTRAINTS fires a deferred trigger early, and the caller may then stay open. So a request first defers itself
-- anew. Only a commit fires each of those in turn within one statement, or a loop in a function, which the stack shows.
create or replace function slotwise._fence_request() returns trigger
language plpgsql security definer as $$
declare
    stack text;
    repeats int := 0;
begin
    get diagnostics stack = pg_context;
    if new.made_at = statement_timestamp() and split_part(stack, chr(10), 2) !~* 'set +constraints +' then
        repeats := new.repeats + 1;
    end if;
    delete from slotwise.fence_request where ctid = new.ctid;
    if repeats < 4 then
        perform slotwise._fence_at_commit(new.pool, repeats);
    else
        perform pg_advisory_xact_lock_shared(x'736c6f70'::int, hashtext(new.pool));
    end if;
    return null;
end $$;

create or replace function slotwise._fence_worker() returns trigger
language plpgsql security definer as $$
begin
    perform slotwise._fence_at_commit(new.pool);
    return null;
end $$;

create or replace function slotwise._fence_queue() returns trigger
language plpgsql security definer as $$
begin
    if new.pool <> coalesce(old.pool, 'default') then
        perform slotwise._check_queue_is_still(new.name);
    end if;
    perform slotwise._fence_at_commit(coalesce(old.pool, 'default'));
    return null;
end $$;

create or replace function slotwise._fence_daemon() returns trigger
language plpgsql security definer as $$
begin
    perform slotwise._fence_at_commit(coalesce((select q.pool from slotwise.queue q where q.name = old.queue), 'default'));
    return null;
end $$;

-- Only where it is missing, because replacing a trigger would lock its table. A migration that changes one drops it.
do $$
declare
    fenced constant regclass[] := array(select tgrelid from pg_trigger where tgname = 'fence');
begin
    if 'slotwise.fence_request'::regclass <> all (fenced) then
        create constraint trigger fence after insert on slotwise.fence_request
        initially deferred for each row execute function slotwise._fence_request();
    end if;
    if 'slotwise.worker'::regclass <> all (fenced) then
        create constraint trigger fence after update of labels, prefetch, taken_over_at, ended_at on slotwise.worker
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
