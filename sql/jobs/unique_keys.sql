-- Unique keys.

create or replace function slotwise._holds_key(holder bigint) returns boolean
language plpgsql as $$
declare
    job record;
begin
    loop
        select j.class, j.unique_until into job from slotwise.job j where j.id = holder;
        if not found or slotwise._final_state(holder) is not null then
            return false;
        elsif job.unique_until is distinct from 'started' then
            return true;
        elsif exists (select from slotwise.assignment a where a.job_id = holder)
            or exists (select from slotwise.history h where h.job_id = holder and h.outcome is not null) then
            return false;
        end if;

        -- Rounds skip a locked item, so the job cannot start before the transaction that joins it ends.
        perform from slotwise.deferred_item d where d.job_id = holder for key share;
        if not found then
            perform from slotwise.queue_item i where (i.class, i.job_id) = (job.class, holder) for key share;
        end if;
        if found then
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
