-- Writes logs. Each attempt and member has one.

-- A writer that skips numbers would make the set grow without end, so its oldest gaps come to count as seen.
create or replace function slotwise._with_seq(seqs nummultirange, seq numeric) returns nummultirange
language plpgsql immutable as $$
begin
    return seqs + nummultirange(numrange(seq, seq + 1)) + coalesce((
        select nummultirange(numrange(lower(seqs), upper(old)))
        from unnest(seqs) old order by old desc offset 100 limit 1), '{}');
end $$;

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
