-- The passes that migrations name in `migration_step`.

-- The first release retried a job whose parent it had removed. Those that still wait are cancelled.
create or replace function slotwise._fill_orphans(after bigint) returns bigint
language plpgsql as $$
declare
    started constant timestamptz := clock_timestamp();
    jobs cursor for select j.id, j.depends_on is not null as has_parents from slotwise.job j where j.id > after order by j.id;
    rows bigint := 0;
    parent bigint;
begin
    for job in jobs loop
        rows := rows + 1;
        if job.has_parents and slotwise._final_state(job.id) is null then
            parent := slotwise._removed_parent(job.id);
            perform slotwise._end_waiting(array[job.id], 'cancelled', slotwise._describe_parent(parent, null))
            where parent is not null;
        end if;
        if (job.has_parents or rows % 100 = 0) and slotwise._budget_is_spent(rows, 0, started) then
            return job.id;
        end if;
    end loop;
    return null;
end $$;

-- The first release opened attempts without meters.
create or replace function slotwise._fill_meters(after bigint) returns bigint
language plpgsql as $$
declare
    last_job constant bigint := (
        select max(page.job_id) from (
            select a.job_id from slotwise.assignment a where a.job_id > after order by a.job_id
            limit (select b.pass_rows from slotwise._sweep_budget b)
        ) page);
begin
    insert into slotwise.meter
    select h.job_id, h.assignment, h.assigned_at, h.member, w.pool, h.queue, h.tenant, h.resources
    from slotwise._holding h, lateral (select w.pool from slotwise.worker w where w.id = h.worker offset 0) w
    where h.job_id > after and h.job_id <= last_job and h.resources is not null
        and (select true from slotwise.meter m where (m.job_id, m.assignment) = (h.job_id, h.assignment)) is null;
    return last_job;
end $$;

-- Lets `health` name the schedules that are now read otherwise, before a scheduler has seen them.
create or replace function slotwise._fill_schedules(passes bigint) returns bigint
language plpgsql as $$
declare
    stored slotwise.schedule;
begin
    for stored in
        select * from slotwise.schedule s where (s.parsed).expression is null and s.review_at = '-infinity'
        limit 200 for update skip locked
    loop
        stored.review_at := clock_timestamp();
        perform slotwise._save_schedule(slotwise._taken_from_first_release(stored));
    end loop;
    return case when found then passes + 1 end;
end $$;

-- Mends the errors that the first release cut inside a character, for some jobs above the id `after`.
create or replace function slotwise._fill_whole_errors(after bigint) returns bigint
language plpgsql set enable_seqscan = off as $$
declare
    last_job bigint;
begin
    if getdatabaseencoding() <> 'SQL_ASCII' then
        return null;
    end if;
    select max(page.job_id) into last_job
    from (select h.job_id from slotwise.history h where h.job_id > after order by h.job_id limit 500) page;
    update slotwise.history h set error = slotwise._whole_characters(h.error)
    where h.job_id > after and h.job_id <= last_job and h.error <> slotwise._whole_characters(h.error);
    if last_job is null then
        update slotwise.daemon_run set error = slotwise._whole_characters(error) where error <> slotwise._whole_characters(error);
        update slotwise.schedule set error = slotwise._whole_characters(error) where error <> slotwise._whole_characters(error);
    end if;
    return last_job;
end $$;
