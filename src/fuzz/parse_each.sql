create function public.parse_each(inputs text[]) returns table (value text, code text, message text, seconds float8)
language plpgsql set client_min_messages = error as $$
declare
    input text;
    began timestamptz;
begin
    foreach input in array inputs loop
        began := clock_timestamp();
        begin
            value := {expression};
            code := null;
            message := null;
        exception when others then
            value := null;
            get stacked diagnostics code = returned_sqlstate, message = message_text;
        end;
        seconds := greatest(date_part('epoch', clock_timestamp() - began), 0);
        return next;
    end loop;
end $$
