-- Cuts text between characters, in every encoding.

-- In a SQL_ASCII database Postgres takes each byte for a character, yet refuses to send a client what is not UTF-8.
-- There, this drops the bytes that are no part of a whole character.
create or replace function slotwise._whole_characters(value text) returns text
language sql stable as $$
    select case when getdatabaseencoding() <> 'SQL_ASCII' then value else regexp_replace(value,
        E'([\\xC2-\\xDF][\\x80-\\xBF]'
        '|(?:\\xE0[\\xA0-\\xBF]|\\xED[\\x80-\\x9F]|[\\xE1-\\xEC\\xEE\\xEF][\\x80-\\xBF])[\\x80-\\xBF]'
        '|(?:\\xF0[\\x90-\\xBF]|\\xF4[\\x80-\\x8F]|[\\xF1-\\xF3][\\x80-\\xBF])[\\x80-\\xBF]{2}'
        ')|[\\x80-\\xFF]', E'\\1', 'g') end
$$;

-- Use this in place of left() for text that anyone will read.
create or replace function slotwise._left(value text, characters int) returns text
language sql stable as $$
    select slotwise._whole_characters(left(value, characters))
$$;

-- Error text is never refused: it is cut to 16 KiB.
create or replace function slotwise._cut(error text) returns text
language plpgsql stable strict as $$
begin
    error := slotwise._left(error, 16384);
    while octet_length(error) > 16384 loop
        error := left(error, -((octet_length(error) - 16384 + 3) / 4));
    end loop;
    return error;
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
