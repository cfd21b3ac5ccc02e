-- Selectors are parsed here, where every enqueue passes, and judged by the planner.
-- The parsed form is an array of {"key", "op", "values"}.

-- The pattern of a label's name, and of a value.
create or replace function slotwise._label_word() returns text
language sql immutable as $$
    select '[^\s,()=!<>]+'
$$;

create or replace function slotwise._check_label_name(argument text, name text) returns void
language plpgsql as $$
begin
    perform slotwise._check_optional_name(argument, name);
    if name !~ format('^%s$', slotwise._label_word()) then
        perform slotwise._refuse(argument, format(
            'must be the name of one label, such as rack, with no space and none of ,()=!<>; it is %s', slotwise._quoted(name)));
    end if;
end $$;

create or replace function slotwise._parse_term(argument text, term text) returns jsonb
language plpgsql as $$
declare
    word constant text := slotwise._label_word();
    parts text[];
    key text;
    op text;
    operands text[] := '{}';
begin
    if term ~ format('^!?\s*%s$', word) then
        parts := regexp_match(term, '^(!?)\s*(.*)$');
        key := parts[2];
        op := case parts[1] when '!' then 'absent' else 'exists' end;
    elsif term ~ format('^%1$s\s*(==?|!=|[<>]=?)\s*(%1$s)?$', word) then
        parts := regexp_match(term, format('^(%s)\s*([=!<>]+)\s*(.*)$', word));
        key := parts[1];
        op := '{"=": "in", "==": "in", "!=": "not_in", ">": "gt", ">=": "ge", "<": "lt", "<=": "le"}'::jsonb ->> parts[2];
        operands := array[parts[3]];
        if op not in ('in', 'not_in') and parts[3] !~ '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)$' then
            perform slotwise._refuse(argument,
                format('has the term %s, but %s needs a decimal number', slotwise._quoted(term), parts[2]));
        end if;
    -- A value may be empty. "k in ()" is refused all the same: it comes from an empty list, and would match k="".
    elsif term ~* format('^%1$s\s+(not)?in\s*\(\s*(%1$s)?(\s*,\s*(%1$s)?)*\s*\)$', word) and term !~ '\(\s*\)' then
        parts := regexp_match(term, format('^(%s)\s+([a-z]+)\s*\(\s*(.*\S)\s*\)$', word), 'i');
        key := parts[1];
        op := case length(parts[2]) when 2 then 'in' else 'not_in' end;
        operands := regexp_split_to_array(parts[3], '\s*,\s*');
    else
        perform slotwise._refuse(argument, format(
            'has the term %s, which is none of k, !k, k=v, k!=v, k>n, k>=n, k<n, k<=n, k in (a,b) and k notin (a,b)',
            slotwise._quoted(term)));
    end if;
    perform slotwise._check_name('a key in ' || argument, key);
    return jsonb_build_object('key', key, 'op', op, 'values', operands);
end $$;

create or replace function slotwise._parse_selector(argument text, selector text) returns jsonb
language plpgsql as $$
declare
    piece text;
    pieces text[] := '{}';
    is_in_list boolean := false;
    terms jsonb := '[]';
begin
    perform slotwise._check_limit(argument, length(selector), 65536, 'characters');
    if selector ~ '^\s*$' then
        return terms;
    end if;
    foreach piece in array string_to_array(selector, ',') loop
        pieces := array_append(pieces, piece);
        -- A comma inside parentheses does not end the term.
        is_in_list := (is_in_list or strpos(piece, '(') > 0) and strpos(piece, ')') = 0;
        continue when is_in_list;
        terms := terms || slotwise._parse_term(argument, btrim(array_to_string(pieces, ','), E' \t\r\n\f\x0B'));
        pieces := '{}';
        if jsonb_array_length(terms) > 64 then
            raise program_limit_exceeded using message = argument || ' has more than 64 terms, which is the limit';
        end if;
    end loop;
    if is_in_list then
        perform slotwise._refuse(argument,
            format('has no closing parenthesis in %s', slotwise._quoted(array_to_string(pieces, ','))));
    end if;
    return terms;
end $$;

create or replace function slotwise._parse_preferences(prefers jsonb) returns jsonb
language plpgsql as $$
declare
    selector text;
    weight jsonb;
    preferences jsonb := '[]';
begin
    if jsonb_typeof(prefers) <> 'object' then
        perform slotwise._refuse('prefers', 'must be a JSON object of selectors and weights, such as {"zone=a": 100}');
    end if;
    perform slotwise._check_limit('prefers', count(*), 64, 'selectors') from jsonb_object_keys(prefers);
    for selector, weight in select * from jsonb_each(prefers) loop
        if not slotwise._is_integer(weight) then
            perform slotwise._refuse('prefers', format('gives %s the weight %s, which is not a 32-bit integer',
                slotwise._quoted(selector), slotwise._left(weight::text, 80)));
        end if;
        preferences := preferences
            || jsonb_build_object('selector', slotwise._parse_selector('prefers', selector), 'weight', weight::int);
    end loop;
    return preferences;
end $$;
