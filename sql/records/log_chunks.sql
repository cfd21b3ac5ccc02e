-- Cuts a log into chunks, of which it keeps the start and the end within the queue's log_limit.
-- Bytes and positions count in UTF-8, whatever the database's encoding.

-- The first offset from `start` on at which a character begins, or the end.
create or replace function slotwise._next_character(utf8 bytea, start bigint) returns int
language plpgsql immutable as $$
begin
    while start < length(utf8) loop
        exit when get_byte(utf8, start::int) & 192 <> 128;
        start := start + 1;
    end loop;
    return least(start, length(utf8));
end $$;

-- Adds chunks that are small beside the limit, since they are dropped whole. It skips those that would go at once.
create or replace function slotwise._add_chunks(log slotwise.log, utf8 bytea, log_limit bigint) returns slotwise.log
language plpgsql as $$
declare
    now constant timestamptz := clock_timestamp();
    chunk_bytes constant int := least(greatest(log_limit / 8, 1), 256 * 1024);
    kept_from constant bigint := length(utf8) - log_limit / 2;
    first int := 0;
    next int;
begin
    while first < length(utf8) loop
        if log.written + length(utf8) > log_limit and log.written + first > log_limit / 2 and first < kept_from then
            next := slotwise._next_character(utf8, kept_from);
            log.missing := log.missing + next - first;
            log.gap_chunk := nextval('slotwise.log_chunk_number');
            log.gap_at := now;
        else
            next := slotwise._next_character(utf8, first + chunk_bytes);
            insert into slotwise.log_chunk values (
                log.job_id, nextval('slotwise.log_chunk_number'), log.written + first, now, log.attempt, next - first,
                log.member, convert_from(substr(utf8, first + 1, next - first), 'UTF8'));
        end if;
        first := next;
    end loop;
    log.written := log.written + length(utf8);
    return log;
end $$;

-- The note takes up the room of what it stands for, so those bytes count as missing once it is dropped in its turn.
create or replace function slotwise._note_dropped(log slotwise.log, dropped bigint) returns slotwise.log
language plpgsql as $$
begin
    insert into slotwise.log_chunk values (
        log.job_id, nextval('slotwise.log_chunk_number'), log.written, clock_timestamp(), log.attempt, dropped, log.member,
        format(E'\n[slotwise: %s bytes are missing here, dropped by the worker since they could not be stored in time]\n', dropped));
    log.written := log.written + dropped;
    return log;
end $$;

-- Drops the chunks that lie wholly in neither the first nor the last half of the limit.
create or replace function slotwise._drop_middle(log slotwise.log, log_limit bigint) returns slotwise.log
language plpgsql as $$
declare
    kept_from constant bigint := log.written - log_limit / 2;
    -- The first chunk stays even if the limit has been lowered since.
    dropped_from constant bigint := coalesce(log.trimmed_to, (
        select greatest(max(c.position), 1) from slotwise.log_chunk c
        where (c.job_id, c.attempt, c.member) = (log.job_id, log.attempt, log.member) and c.position <= log_limit / 2));
begin
    with dropped as (
        delete from slotwise.log_chunk c
        where (c.job_id, c.attempt, c.member) = (log.job_id, log.attempt, log.member)
            and c.position >= dropped_from and c.position < kept_from
        returning c.chunk, c.at, c.bytes
    )
    select log.missing + coalesce(sum(bytes), 0), greatest(log.gap_chunk, max(chunk)), greatest(log.gap_at, max(at))
    into log.missing, log.gap_chunk, log.gap_at from dropped;
    log.trimmed_to := greatest(dropped_from, kept_from);
    return log;
end $$;
