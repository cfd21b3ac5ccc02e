-- A command for a remedy, ready to paste into a shell. The last word is its operand, which may look like a flag.
create or replace function slotwise._command(variadic words text[]) returns text
language sql immutable as $$
    select 'slotwise ' || string_agg(
        case when n = cardinality(words) and word like '-%' then '-- ' else '' end
            || case when word ~ '^[A-Za-z0-9_./:,=-]+$' then word else '''' || replace(word, '''', '''"''"''') || '''' end,
        ' ' order by n)
    from unnest(words) with ordinality as listed (word, n)
$$;
