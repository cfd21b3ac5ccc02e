-- An attempt that holds resources gets a meter as it opens. Reports know nothing of meters: the attempt's end is read from
-- its history, which retention keeps until the sweep has counted it.

-- For the attempts of these workers, from a number on.
create or replace function slotwise._start_meters(pool_name text, workers uuid[], first_assignment bigint) returns void
language plpgsql as $$
begin
    insert into slotwise.meter
    select h.job_id, h.assignment, h.assigned_at, h.member, pool_name, h.queue, h.tenant, h.resources
    from (select distinct unnest(workers)) as planned (id), lateral (
        select * from slotwise._holding h where h.worker = planned.id and h.assignment >= first_assignment offset 0
    ) h
    where h.resources is not null;
end $$;

-- Each meter, with the time up to which its attempt is known to have held its resources.
create or replace view slotwise._meter_reading as
select m.ctid as place, m.*, open.since is null as has_ended,
    case when open.since is not null then greatest(statement_timestamp(), m.counted_until) else coalesce(
        (select h.finished_at from slotwise.history h where (h.job_id, h.assignment) = (m.job_id, m.assignment) limit 1),
        m.counted_until)
    end as held_until
from slotwise.meter m left join lateral (
    select a.assigned_at from slotwise.assignment a where (a.job_id, a.member) = (m.job_id, m.member) and a.id = m.assignment
    offset 0
) as open (since) on true;

-- What the readings add to each hour. That is negative if a report committed after the sweep had counted past its time.
create or replace function slotwise._usage_of(readings slotwise._meter_reading[])
returns table (hour timestamptz, pool text, queue text, tenant text, resource text, seconds numeric)
language sql stable as $$
    select alike.hour, alike.pool, alike.queue, alike.tenant, coalesce(renamed.shown_as, r.key),
        sum(r.value::numeric * 0.001 * alike.seconds)
    from (
        select this.hour, m.pool, m.queue, m.tenant, m.resources, sum(extract(epoch from
            least(greatest(m.held_until, this.hour), this.hour + '1 hour')
            - least(greatest(m.counted_until, this.hour), this.hour + '1 hour'))) as seconds
        from unnest(readings) m, generate_series(
            date_trunc('hour', least(m.counted_until, m.held_until), 'UTC'), greatest(m.counted_until, m.held_until), '1 hour'
        ) as this (hour)
        group by 1, 2, 3, 4, 5
    ) alike, jsonb_each_text(alike.resources) r left join slotwise._renamed_resource renamed on renamed.name = r.key
    group by 1, 2, 3, 4, 5
$$;
