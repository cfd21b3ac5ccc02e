create or replace function slotwise.receive(worker uuid, after bigint = 0, max_count int = 1000)
returns table (
    assignment bigint, job_id bigint, attempt int, attempts_left int, queue text, kind text, payload jsonb,
    metadata jsonb, deadline timestamptz, devices jsonb, member int, peers jsonb
)
language plpgsql stable security definer as $$
#variable_conflict use_variable
begin
    if max_count < 0 then
        perform slotwise._check_at_least('max_count', max_count, 0);
    end if;
    return query
    select a.id, a.job_id, a.attempt, greatest(j.max_attempts - a.failures - 1, 0), a.queue, j.kind, j.payload, j.metadata,
        a.deadline, coalesce(a.devices, '{}'),
        case when a.in_gang then a.member::int end,
        case when a.in_gang then (select g.peers from slotwise.gang_run g where g.job_id = a.job_id) end
    from (
        select * from slotwise.assignment a
        where a.worker = worker and a.id > coalesce(after, 0) order by a.id limit coalesce(max_count, 1000)
    ) a, lateral (select j.max_attempts, j.kind, j.payload, j.metadata from slotwise.job j where j.id = a.job_id offset 0) j
    order by a.id;
end $$;

comment on function slotwise.receive is
    'The worker''s open assignments above "after", in order. It only reads, so a lost reply loses nothing.';
