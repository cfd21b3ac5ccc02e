-- Writes logs. Each attempt and member has one, which keeps its start and its end within the queue's log_limit.
-- Bytes and positions count in UTF-8, whatever the database's encoding.

-- A writer that skips numbers would make the set grow without end, so its oldest gaps come to count as seen.
create or replace function slotwise._with_seq(seqs nummultirange, seq numeric) returns nummultirange
language plpgsql immutable as $$
begin
    return seqs + nummultirange(numrange(seq, seq + 1)) + coalesce((
        select nummultirange(numrange(lower(seqs), upper(old)))
        from unnest(seqs) old order by old desc offset 100 limit 1), '{}');
end $$;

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

create or replace function slotwise._log_limit(queue text) returns bigint
language plpgsql stable as $$
begin
    return coalesce(
        (select q.log_limit from slotwise.queue q where q.name = _log_limit.queue), (select d.log_limit from slotwise._queue_defaults d));
end $$;

-- Lets a worker drop what would be cut here anyway.
create or replace function slotwise._log_limit_of(holder uuid, assignment bigint) returns bigint
language sql stable security definer as $$
    select slotwise._log_limit((select a.queue from slotwise.assignment a where (a.worker, a.id) = (holder, assignment)))
$$;

-- The lock on the log's row keeps its chunks in the order of their commits.
create or replace function slotwise._write_log(entry slotwise.pending_log) returns void
language plpgsql as $$
declare
    log_limit constant bigint := slotwise._log_limit(entry.queue);
    log slotwise.log;
begin
    insert into slotwise.log (job_id, attempt, member) values (entry.job_id, entry.attempt, entry.member) on conflict do nothing;
    select * into strict log from slotwise.log l
    where (l.job_id, l.attempt, l.member) = (entry.job_id, entry.attempt, entry.member) for update;
    if log.seqs @> entry.seq::numeric then
        return;
    elsif entry.seq is not null then
        log.seqs := slotwise._with_seq(log.seqs, entry.seq);
    end if;

    if entry.dropped > 0 then
        log := slotwise._note_dropped(log, entry.dropped);
    end if;
    log := slotwise._add_chunks(log, convert_to(slotwise._whole_characters(entry.text), 'UTF8'), log_limit);
    if log.written > log_limit then
        log := slotwise._drop_middle(log, log_limit);
    end if;
    update slotwise.log l set (written, seqs, missing, trimmed_to, gap_chunk, gap_at)
        = (log.written, log.seqs, log.missing, log.trimmed_to, log.gap_chunk, log.gap_at)
    where (l.job_id, l.attempt, l.member) = (log.job_id, log.attempt, log.member);
end $$;

-- A follower resumes after a chunk, so the members of a gang number theirs under one lock. They take it only as they
-- commit, so that none waits for another's open transaction.
create or replace function slotwise._write_pending_log() returns trigger
language plpgsql security definer as $$
begin
    perform pg_advisory_xact_lock(x'736c6f67'::int, hashint8(new.job_id));
    perform slotwise._write_log(new);
    delete from slotwise.pending_log where ctid = new.ctid;
    return null;
end $$;

do $$ begin
    if not exists (select from pg_trigger where tgrelid = 'slotwise.pending_log'::regclass) then
        create constraint trigger write_at_commit after insert on slotwise.pending_log
        initially deferred for each row execute function slotwise._write_pending_log();
        alter table slotwise.pending_log enable always trigger write_at_commit;
    end if;
end $$;

create or replace function slotwise.append_log(
    worker uuid, assignment bigint, text text, seq bigint = null, dropped bigint = 0
) returns boolean
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    held slotwise.assignment;
    entry slotwise.pending_log;
begin
    perform slotwise._check_size('text', octet_length(text)), slotwise._check_at_least('dropped', dropped, 0);
    held := slotwise._keep_open(worker, assignment);
    if held.id is not null and (text <> '' or dropped > 0 or seq is not null) then
        entry := row(held.job_id, held.attempt, held.member, held.queue, coalesce(text, ''), seq, dropped);
        if held.in_gang then
            insert into slotwise.pending_log select entry.*;
        else
            perform slotwise._write_log(entry);
        end if;
    end if;
    return held.id is not null;
end $$;

comment on function slotwise.append_log is
    'Adds text to the log of an assignment, once for each seq, after a note of the bytes that the worker has dropped. '
    'False, with nothing stored, unless this worker holds it.';
