-- What an `on_conflict` of update or replace does: it edits a waiting holder of the key, and takes the key from a running one.
--
-- Editors of one job take turns at its row, which they lock before its item, as update_job does.

create or replace function slotwise._check_on_conflict(action text, job_key text) returns void
language plpgsql as $$
begin
    perform slotwise._check_choice('on_conflict', action, '{keep, update, replace}');
    if action <> 'keep' and job_key is null then
        perform slotwise._refuse('on_conflict', 'needs unique_key, which names the job to change');
    end if;
end $$;

-- Locks the holder and says what it is doing: `waiting`, `running`, or null if it does not hold its key.
create or replace function slotwise._lock_holder(holder bigint) returns text
language plpgsql as $$
declare
    item record;
    is_running boolean;
    is_holder boolean;
begin
    perform from slotwise.job j where j.id = holder for no key update;
    loop
        select * into item from slotwise._keep_waiting(holder);
        -- One snapshot for all, taken after the waits for those locks. The editor before may have taken the key.
        select slotwise._held_until(holder) is not null
                and (select k.passed from slotwise.key_use k where k.job_id = holder) is not true,
            coalesce(
                (select true from slotwise.assignment a where a.job_id = holder limit 1),
                (select true from slotwise.gang_run g where g.job_id = holder))
        into is_holder, is_running;

        if not is_holder then
            return null;
        elsif item.expires_at <= clock_timestamp() then
            -- No round would start it, so an edit would be lost with it.
            perform slotwise._expire(array[holder]);
            return null;
        elsif item.is_waiting then
            return 'waiting';
        elsif is_running then
            perform slotwise._check_jobs_are_as_seen(array[holder]);
            return 'running';
        end if;
        -- It moved on between two of these statements: look again.
    end loop;
end $$;

-- As _claim_key, but another holder is returned locked. One that runs is returned only if the `action` is keep.
--
-- To wait for one holder while keeping the locks that were taken for another could deadlock. So if the key has left the job
-- that is `locked`, this raises SWKEY, on which the caller lets go of its locks and starts over.
create or replace function slotwise._claim_key_to_edit(
    job_kind text, job_key text, claimant bigint, action text, locked bigint = null
) returns bigint
language plpgsql as $$
declare
    holder bigint;
    doing text;
begin
    loop
        insert into slotwise.unique_key values (job_kind, job_key, claimant) on conflict do nothing;
        exit when found;

        select job_id into holder from slotwise.unique_key where (kind, key) = (job_kind, job_key);
        if holder <> locked then
            raise sqlstate 'SWKEY';
        end if;
        locked := coalesce(holder, locked);
        doing := slotwise._lock_holder(holder);
        if doing = 'waiting' or doing = 'running' and action = 'keep' then
            return holder;
        end if;

        perform from slotwise.unique_key where (kind, key, job_id) = (job_kind, job_key, holder) for update;
        -- Asked again under the lock, since the holder may just have been retried.
        if found and slotwise._lock_holder(holder) is not distinct from doing then
            insert into slotwise.key_use (job_id, passed) select holder, true where doing = 'running'
            on conflict (job_id) do update set passed = true;
            update slotwise.unique_key set job_id = claimant where (kind, key) = (job_kind, job_key);
            exit;
        end if;
    end loop;
    insert into slotwise.key_use (job_id, on_conflict) select claimant, action where action <> 'keep';
    return claimant;
end $$;

-- These two change a waiting job that _claim_key_to_edit has returned.
create or replace function slotwise._edit_input(holder bigint, new_payload jsonb, new_metadata jsonb) returns void
language plpgsql as $$
begin
    update slotwise.job j set payload = coalesce(new_payload, '{}'), metadata = new_metadata where j.id = holder;
    -- A retry would skip the steps that it did before the edit.
    delete from slotwise.checkpoint c where c.job_id = holder;
end $$;

create or replace function slotwise._edit_run_at(holder bigint, due timestamptz) returns void
language plpgsql as $$
begin
    update slotwise.job j set run_at = due where j.id = holder;
    perform slotwise._put_items_back(array(select i from slotwise._take_items(array[holder]) i), due);
end $$;

-- Edits the job that holds the key of `job` or, if none can be edited, gives the key to `claimant`. Returns the holder.
create or replace function slotwise._edit_or_claim(job slotwise.job, claimant bigint, action text, payload jsonb, metadata jsonb)
returns bigint
language plpgsql as $$
declare
    holder bigint;
begin
    while holder is null loop
        begin
            holder := slotwise._claim_key_to_edit(job.kind, job.unique_key, claimant, action);
        exception when sqlstate 'SWKEY' then
        end;
    end loop;
    -- Outside that block, since many edits of one job are far slower if each is a subtransaction.
    if holder <> claimant then
        perform slotwise._edit_input(holder, payload, metadata);
        perform slotwise._edit_run_at(holder, job.run_at) where action = 'replace';
    end if;
    return holder;
end $$;
