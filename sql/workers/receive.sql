-- What a worker has been given.

create or replace function slotwise.receive(worker uuid, after bigint = 0, max_count int = 1000)
returns table (
    assignment bigint, job_id bigint, attempt int, attempts_left int, queue text, kind text, payload jsonb,
    metadata jsonb, deadline timestamptz, devices jsonb, member int, peers jsonb, batch text, after_batch text,
    shares jsonb
)
language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
    job_ids bigint[];
    common text;
    batches jsonb; -- by job, like the next
    awaited jsonb;
begin
    if max_count < 0 then
        perform slotwise._check_at_least('max_count', max_count, 0);
    end if;
    -- Looked up for all at once, and not at all where batches are not in use.
    if exists (select from slotwise.batch_member) or exists (select from slotwise.waiter) then
        job_ids := array(
            select a.job_id from slotwise.assignment a
            where a.worker = worker and a.id > coalesce(after, 0) order by a.id limit coalesce(max_count, 1000));
    end if;
    if job_ids <> '{}' then
        select * into common, batches, awaited from slotwise._batches_by_job(job_ids);
    end if;
    return query
    select a.id, a.job_id, a.attempt, greatest(j.max_attempts - a.failures - 1, 0), a.queue, j.kind, j.payload, j.metadata,
        a.deadline, coalesce(a.devices, '{}'),
        case when a.in_gang then a.member::int end,
        case when a.in_gang then (select g.peers from slotwise.gang_run g where g.job_id = a.job_id) end,
        case when batches is not null then batches ->> a.job_id::text else common end,
        case when awaited is not null then awaited ->> a.job_id::text end,
        case when a.devices is not null then slotwise._fractions_of(a.job_id, a.id) else '{}' end
    from (
        select * from slotwise.assignment a
        where a.worker = worker and a.id > coalesce(after, 0) order by a.id limit coalesce(max_count, 1000)
    ) a, lateral (select j.max_attempts, j.kind, j.payload, j.metadata from slotwise.job j where j.id = a.job_id offset 0) j
    order by a.id;
end $$;

comment on function slotwise.receive is
    'The worker''s open assignments above "after", in order. It only reads, so a lost reply loses nothing.';
