-- Text for messages. It is cut between characters, in every encoding.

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

-- The choice that a mistyped word most likely meant: the one with the fewest letters that only one of them has.
create or replace function slotwise._closest(word text, choices text[]) returns text
language sql immutable as $$
    select choice
    from unnest(choices) choice,
        lateral (select length(translate(choice, lower(word), '')) + length(translate(lower(word), choice, ''))
            + abs(length(choice) - length(word))) as measured (distance)
    where distance <= 3 and left(choice, 1) = lower(left(word, 1))
    order by distance, choice
    limit 1
$$;

-- The line of an error that names its cause. That is the first, unless the error ends with a program's own output.
create or replace function slotwise._cause(error text) returns text
language plpgsql stable strict as $$
declare
    whole constant text := btrim(error, E' \t\r\n');
    line text := split_part(whole, E'\n', 1);
begin
    if starts_with(line, 'Traceback (') then
        line := split_part(whole, E'\n', -1);
    elsif starts_with(line, 'the command failed (') and line <> whole then
        line := split_part(line, '): ', 1) || '): ' || ltrim(split_part(whole, E'\n', -1));
    end if;
    -- A chain of causes ends with the deepest.
    if length(line) > 300 then
        line := slotwise._left(line, 100) || ' ... ' || slotwise._whole_characters(right(line, 195));
    end if;
    return btrim(line, E' \t\r');
end $$;
