-- Which jobs belong to which batch. Ids come in blocks of 64, and a row has a bit for each member that one statement
-- added in one block.

create or replace function slotwise._block_of(job bigint) returns bigint
language sql immutable as $$
    select job & ~63
$$;

create or replace function slotwise._bit_of(job bigint) returns bigint
language sql immutable as $$
    select 1::bigint << (job & 63)::int
$$;

create or replace function slotwise._count_bits(bits bigint) returns bigint
language sql immutable as $$
    select bit_count(bits::bit(64))
$$;

create or replace function slotwise._jobs_in(member slotwise.batch_member) returns setof bigint
language sql immutable as $$
    select id from (select generate_series(member.first_job, member.last_job)) as spanned (id)
    where member.bits & slotwise._bit_of(id) <> 0
$$;

-- `batches` has a name for each job, or one for all.
create or replace function slotwise._add_members(job_ids bigint[], batches text[]) returns void
language plpgsql as $$
declare
    first constant bigint := job_ids[1];
    last constant bigint := job_ids[cardinality(job_ids)];
begin
    -- Consecutive ids of one batch, as most are, need no look at each.
    if cardinality(batches) = 1 and last - first + 1 = cardinality(job_ids) then
        insert into slotwise.batch_member
        select low, high, ((-1)::bigint << (low & 63)::int) & ~((-2)::bigint << (high & 63)::int), now(), batches[1]
        from generate_series(slotwise._block_of(first), last, 64) block,
            lateral (select greatest(block, first), least(block + 63, last)) as span (low, high);
        insert into slotwise.batch_change (batch, total) values (batches[1], cardinality(job_ids));
        return;
    end if;
    with added as (
        insert into slotwise.batch_member
        select min(id), max(id), bit_or(slotwise._bit_of(id)), now(), coalesce(batch, batches[1])
        from (select unnest(job_ids), unnest(batches)) as new (id, batch)
        group by slotwise._block_of(id), batch
        returning batch, bits
    )
    insert into slotwise.batch_change (batch, total) select batch, sum(slotwise._count_bits(bits)) from added group by batch;
end $$;

-- The rows that have some of these jobs, with the bits of only those.
create or replace function slotwise._members_among(job_ids bigint[]) returns setof slotwise.batch_member
language sql stable as $$
    select m.first_job, m.last_job, m.bits & wanted.bits, m.created_at, m.batch
    from (
        select slotwise._block_of(id) as block, max(id) as last_job, bit_or(slotwise._bit_of(id)) as bits
        from (select unnest(job_ids)) as listed (id) group by 1
    ) wanted, lateral (
        select * from slotwise.batch_member m
        where m.first_job between wanted.block and wanted.last_job and m.bits & wanted.bits <> 0 offset 0
    ) m
$$;

-- A page of members from the lowest id up. Rows of one block interleave, so it reads to the end of a block.
create or replace function slotwise._members_above(batch_name text, after bigint, max_count int) returns bigint[]
language plpgsql stable as $$
declare
    members cursor for
        select slotwise._block_of(m.first_job) as block, array(select id from slotwise._jobs_in(m) id where id > after) as ids
        from slotwise.batch_member m where m.batch = batch_name and m.last_job > after order by m.last_job;
    page bigint[] := '{}';
    last_block bigint;
    id bigint;
begin
    for member in members loop
        exit when cardinality(page) >= max_count and member.block > last_block;
        last_block := member.block;
        foreach id in array member.ids loop
            page := page || id;
        end loop;
    end loop;
    return array(select unnest(page) order by 1 limit max_count);
end $$;

-- The members in the highest `max_rows` rows up to `last_id`, and in the rest of the lowest one's block, newest first.
-- `next_id` is where to go on, if there may be more.
create or replace function slotwise._members_up_to(
    batch_name text, last_id bigint, max_rows int, out job_ids bigint[], out next_id bigint
)
language plpgsql stable as $$
begin
    next_id := (
        select slotwise._block_of(m.first_job) - 1 from slotwise.batch_member m
        where m.batch = batch_name and m.last_job <= last_id | 63 order by m.last_job desc offset max_rows - 1 limit 1);
    job_ids := array(
        select id from slotwise.batch_member m, slotwise._jobs_in(m) id
        where m.batch = batch_name and m.last_job > coalesce(next_id, 0) and m.last_job <= last_id | 63 and id <= last_id
        order by id desc);
end $$;

-- The batches that these jobs belong to and wait for, as objects by job. Either is null if it would be empty.
-- If all belong to one batch, that is `common` instead, which is much quicker.
create or replace function slotwise._batches_by_job(job_ids bigint[], out common text, out batches jsonb, out awaited jsonb)
language plpgsql stable as $$
declare
    members slotwise.batch_member[];
begin
    select array_agg(m), case when min(m.batch) = max(m.batch) and sum(slotwise._count_bits(m.bits)) = cardinality(job_ids)
        then min(m.batch) end
    into members, common from slotwise._members_among(job_ids) m;
    if common is null and members is not null then
        select jsonb_object_agg(id, m.batch) into batches from unnest(members) m, slotwise._jobs_in(m) id;
    end if;
    if exists (select from slotwise.waiter) then
        select jsonb_object_agg(w.job_id, w.batch) into awaited
        from (select min(id) as first, max(id) as last from (select unnest(job_ids)) as listed (id) group by slotwise._block_of(id)) block,
            lateral (select * from slotwise.waiter w where w.job_id between block.first and block.last offset 0) w;
    end if;
end $$;
