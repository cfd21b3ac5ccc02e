-- Reads logs.

-- The note of a gap has the number of the last chunk that was dropped, so a follower who has seen that is spared it.
create or replace view slotwise._log_entry as
select c.job_id, c.chunk, c.attempt, c.member, c.at, c.text from slotwise.log_chunk c
union all
select l.job_id, l.gap_chunk, l.attempt, l.member, l.gap_at,
    format(E'\n[slotwise: %s bytes are missing here, since the log passed the log_limit of its queue]\n', l.missing)
from slotwise.log l where l.gap_chunk is not null;

-- In SQL, because PL/pgSQL cannot have an argument and a column of one name.
create or replace function slotwise.logs(
    job_id bigint, after bigint = 0, max_count int = 1000, attempt int = null, member int = null
) returns table (chunk bigint, attempt int, member int, at timestamptz, text text)
language sql stable security definer as $$
    select slotwise._check_job_exists(job_id), slotwise._check_at_least('max_count', max_count, 0);
    select e.chunk, e.attempt, (select e.member::int from slotwise.job j where j.id = logs.job_id and j.gang is not null), e.at, e.text
    from (
        select * from slotwise._log_entry e
        where e.job_id = logs.job_id and e.chunk > coalesce(after, 0)
            and e.attempt = coalesce(logs.attempt, e.attempt) and e.member = coalesce(logs.member, e.member)
        order by e.chunk limit coalesce(max_count, 1000)
    ) e
    order by e.chunk
$$;

comment on function slotwise.logs is
    'A job''s log in order, from the chunk that follows "after", of every attempt and member unless one is named.';

-- The `after` from which logs() gives the end of a log: the last chunks that together reach `wanted_bytes`.
create or replace function slotwise._log_end(job bigint, wanted_bytes int) returns bigint
language plpgsql stable security definer as $$
declare
    chunks cursor for select c.chunk, c.bytes from slotwise.log_chunk c where c.job_id = job order by c.chunk desc limit 500;
    after bigint := 0;
begin
    for latest in chunks loop
        after := latest.chunk - 1;
        wanted_bytes := wanted_bytes - least(latest.bytes, wanted_bytes);
        exit when wanted_bytes <= 0;
    end loop;
    return after;
end $$;
