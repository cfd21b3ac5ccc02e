-- Callers in REPEATABLE READ or SERIALIZABLE see the past. Where that would change an answer, they get 40001.
--
-- Postgres raises it for a lock on a row that has changed since the snapshot, and for an insert that meets a row which
-- the snapshot lacks. These checks do so in a block that they roll back, so that nobody waits for the caller.

create or replace function slotwise._reads_one_snapshot() returns boolean
language sql stable as $$
    select current_setting('transaction_isolation') in ('repeatable read', 'serializable')
$$;

-- Fails if one of the jobs has left the state that the caller sees. A locked row has not changed yet.
create or replace function slotwise._check_jobs_are_as_seen(job_ids bigint[]) returns void
language plpgsql as $$
begin
    if not slotwise._reads_one_snapshot() then
        return;
    end if;
    begin
        perform from slotwise.deferred_item d where d.job_id = any (job_ids) for share skip locked;
        perform from slotwise.job j,
            lateral (select from slotwise.queue_item i where (i.class, i.job_id) = (j.class, j.id) for share skip locked) item
        where j.id = any (job_ids);
        perform from slotwise.assignment a where a.job_id = any (job_ids) and not a.in_gang for share skip locked;
        perform from slotwise.gang_run g where g.job_id = any (job_ids) for share skip locked;
        perform from slotwise.history h where h.job_id = any (job_ids) and h.state is not null for share skip locked;
        raise sqlstate 'SWUND';
    exception when sqlstate 'SWUND' then
    end;
end $$;

-- A request to cancel frees a job's unique key, but is a row that an older snapshot cannot notice. So the job's row is
-- written too, which the check below does notice.
create or replace function slotwise._mark_holders_as_changed(job_ids bigint[]) returns void
language plpgsql as $$
begin
    update slotwise.job set kind = kind where id = any (array(
        select j.id from slotwise.job j where j.id = any (job_ids) and j.unique_key is not null for no key update skip locked));
end $$;

create or replace function slotwise._check_holder_is_as_seen(holder bigint) returns void
language plpgsql as $$
begin
    perform from slotwise.job j where j.id = holder for share skip locked;
    raise sqlstate 'SWUND';
exception when sqlstate 'SWUND' then
end $$;

-- Fails if the worker holds one of the assignments and the caller cannot see it.
create or replace function slotwise._check_assignments_are_seen(holder uuid, assignments bigint[]) returns void
language plpgsql as $$
declare
    unseen constant bigint[] := array(
        select reported.id from (select unnest(assignments)) reported (id)
        where reported.id > 0 and holder is not null
            and (select true from slotwise.assignment a where (a.worker, a.id) = (holder, reported.id)) is null
        order by reported.id);
begin
    if unseen = '{}' then
        return;
    end if;
    begin
        insert into slotwise.assignment select id, -id, now(), holder, 0, 0, 0, false, false, '' from unnest(unseen) id
        on conflict do nothing;
        raise sqlstate 'SWUND';
    exception when sqlstate 'SWUND' then
    end;
end $$;

-- Fails if the pool's settings have changed or, `with_workers`, one of its live workers has.
create or replace function slotwise._check_pool_is_as_seen(pool_name text, with_workers boolean) returns void
language plpgsql as $$
begin
    if not slotwise._reads_one_snapshot() then
        return;
    end if;
    begin
        perform from slotwise.pool p where p.name = pool_name for share skip locked;
        perform from slotwise.worker w where with_workers and w.pool = pool_name and w.ended_at is null for share skip locked;
        raise sqlstate 'SWUND';
    exception when sqlstate 'SWUND' then
    end;
end $$;
