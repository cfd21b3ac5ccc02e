-- Unique keys. Nothing frees one: its row names the latest holder, and the next claimant asks whether that job still holds it.

-- `finished` or `started` while the job holds its key, and otherwise null.
create or replace function slotwise._held_until(holder bigint) returns text
language plpgsql stable as $$
declare
    until text;
begin
    select coalesce(j.unique_until, 'finished') into until from slotwise.job j
    where j.id = holder and not exists (
        select from slotwise.history h where h.job_id = holder and h.state is not null
        union all
        select from slotwise._current_cancellation c where c.job_id = holder);
    if until is distinct from 'started' then
        return until;
    elsif exists (select from slotwise.assignment a where a.job_id = holder)
        or exists (select from slotwise.history h where h.job_id = holder and h.outcome is not null) then
        return null;
    end if;
    return until;
end $$;

-- Locks the job's item, if it has one. Rounds and sweeps skip that, so it cannot start before this transaction ends.
create or replace function slotwise._keep_waiting(job bigint, out is_waiting boolean, out expires_at timestamptz)
language plpgsql as $$
begin
    select d.expires_at into expires_at from slotwise.deferred_item d where d.job_id = job for key share;
    if not found then
        select i.expires_at into expires_at from slotwise.queue_item i
        where (i.class, i.job_id) = ((select j.class from slotwise.job j where j.id = job), job) for key share;
    end if;
    is_waiting := found;
end $$;

-- Whether the caller can join the job.
create or replace function slotwise._holds_key(holder bigint) returns boolean
language plpgsql as $$
declare
    until text;
begin
    loop
        until := slotwise._held_until(holder);
        if until is null then
            return false;
        elsif until = 'finished' or (slotwise._keep_waiting(holder)).is_waiting then
            if slotwise._reads_one_snapshot() then
                perform slotwise._check_jobs_are_as_seen(array[holder]), slotwise._check_holder_is_as_seen(holder);
            end if;
            return true;
        end if;
        -- It moved on between two of these statements: look again.
    end loop;
end $$;

-- Gives the key to `claimant` unless another job holds it, and returns the holder.
create or replace function slotwise._claim_key(job_kind text, job_key text, claimant bigint) returns bigint
language plpgsql as $$
declare
    holder bigint;
begin
    loop
        insert into slotwise.unique_key values (job_kind, job_key, claimant) on conflict do nothing;
        if found then
            return claimant;
        end if;

        -- Joining takes no lock on the key, so those who join one job do not wait for each other.
        select job_id into holder from slotwise.unique_key where (kind, key) = (job_kind, job_key);
        if slotwise._holds_key(holder) then
            return holder;
        end if;

        perform from slotwise.unique_key where (kind, key, job_id) = (job_kind, job_key, holder) for update;
        -- Asked again under the lock, since the holder may just have been retried.
        if found and not slotwise._holds_key(holder) then
            update slotwise.unique_key set job_id = claimant where (kind, key) = (job_kind, job_key);
            return claimant;
        end if;
    end loop;
end $$;
