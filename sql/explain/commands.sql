-- Commands for remedies, ready to paste into a shell.

-- The command line shows control characters, line separators and marks of direction escaped, so they are written out.
create or replace function slotwise._shell_word(word text) returns text
language sql stable as $$
    select case
        when word ~ '^[A-Za-z0-9_./:,-][A-Za-z0-9_./:,=-]*$' then word
        when word !~ unprintable then '''' || replace(word, '''', '''"''"''') || ''''
        else '$''' || (
            select string_agg(case
                when letter ~ unprintable then E'\\u' || lpad(to_hex(ascii(letter)), 4, '0')
                when letter in ('''', E'\\') then E'\\' || letter
                else letter
            end, '' order by n)
            from string_to_table(word, null) with ordinality as spelt (letter, n)) || ''''
    end
    -- In another encoding, the higher numbers may be parts of a letter.
    from format(E'[\\u0001-\\u001f\\u007f%s]',
        case getdatabaseencoding() when 'UTF8' then E'\\u0080-\\u009f\\u2028-\\u202e\\u2066-\\u2069' end) as unprintable
$$;

-- The last word is the operand, which may look like a flag.
create or replace function slotwise._command(variadic words text[]) returns text
language sql stable as $$
    select 'slotwise ' || string_agg(
        case when n = cardinality(words) and word like '-%' then '-- ' else '' end || slotwise._shell_word(word),
        ' ' order by n)
    from unnest(words) with ordinality as listed (word, n)
$$;
