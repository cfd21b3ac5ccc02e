-- Removes what jobs recorded while they ran. One job can have far more of it than fits in a step.

-- Sizes are as stored. Checkpoints go last, in case the job is retried halfway through.
create or replace view slotwise._job_record (job_id, stored_in, stored_at, bytes) as
select job_id, tableoid, ctid, pg_column_size(text) from slotwise.log_chunk
union all select job_id, tableoid, ctid, 0 from slotwise.log
union all select job_id, tableoid, ctid, 0 from slotwise.exit
union all select job_id, tableoid, ctid, 0 from slotwise.device_share
union all select job_id, tableoid, ctid, 0 from slotwise.preemption
union all select job_id, tableoid, ctid, 0 from slotwise.served_cancellation
union all select job_id, tableoid, ctid, coalesce(pg_column_size(value), 0) from slotwise.progress
union all select job_id, tableoid, ctid, pg_column_size(value) from slotwise.checkpoint;

-- One probe of each table, which is all that a step of plain jobs pays.
create or replace function slotwise._may_have_records(job_ids bigint[]) returns boolean
language plpgsql as $$
declare
    first bigint;
    last bigint;
begin
    select min(id), max(id) into first, last from (select unnest(job_ids)) as listed (id);
    return exists (select from slotwise._job_record r where r.job_id between first and last);
end $$;

-- Removes a step's worth of the records of locked jobs. Those that still have some are `unfinished`.
create or replace function slotwise._remove_records(
    job_ids bigint[], max_rows int, max_bytes int, out rows bigint, out bytes bigint, out unfinished bigint[]
)
language plpgsql as $$
declare
    tables cursor for
        select page.stored_in::regclass as name, array_agg(page.stored_at) as taken, sum(page.bytes) as bytes
        from (
            select r.*, sum(r.bytes) over (rows unbounded preceding) - r.bytes as before
            from (select * from slotwise._job_record r where r.job_id = any (job_ids) limit max_rows) r
        ) page
        where page.before < max_bytes group by page.stored_in;
begin
    rows := 0;
    bytes := 0;
    for stored in tables loop
        execute format('delete from %s where ctid = any ($1)', stored.name) using stored.taken;
        rows := rows + cardinality(stored.taken);
        bytes := bytes + stored.bytes;
    end loop;
    unfinished := array(
        select id from unnest(job_ids) id
        where (rows >= max_rows or bytes >= max_bytes) and (select true from slotwise._job_record r where r.job_id = id limit 1));
end $$;
