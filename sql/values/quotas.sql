-- A queue's maxima and guarantee. They are written as resources are, but `slots` means slots.

create or replace function slotwise._parse_quota(setting text, amounts jsonb) returns jsonb
language plpgsql strict as $$
declare
    parsed constant jsonb := slotwise._parse_resources(setting, amounts);
begin
    if parsed ? 'members' then
        perform slotwise._refuse(setting, 'cannot count members; a resource of that name is written "resource.members"');
    elsif (parsed ->> 'slots')::numeric % 1000 <> 0 then
        perform slotwise._refuse(setting, format('gives "slots" as %s, which is not a whole number', amounts -> 'slots'));
    end if;
    return nullif(parsed, '{}');
end $$;

-- The column `quotas` of a queue with these settings.
create or replace function slotwise._parse_quotas(queue slotwise.queue) returns jsonb
language plpgsql as $$
declare
    quotas constant jsonb := jsonb_strip_nulls(jsonb_build_object(
        'max_resources', slotwise._parse_quota('max_resources', queue.max_resources),
        'tenant_max_resources', slotwise._parse_quota('tenant_max_resources', queue.tenant_max_resources),
        'guarantee', slotwise._parse_quota('guarantee', queue.guarantee)));
begin
    perform slotwise._refuse('guarantee', format('of %s would be %s, above max_resources %s',
        slotwise._quoted(key), queue.guarantee ->> key, queue.max_resources ->> key))
    from jsonb_each_text(quotas -> 'guarantee') where value::numeric > (quotas -> 'max_resources' ->> key)::numeric;
    return quotas;
end $$;
