-- What a configure call changes: the settings that it gives, and the defaults of those that it resets.
create or replace function slotwise._changes(given jsonb, reset text[], defaults jsonb) returns jsonb
language plpgsql as $$
begin
    perform slotwise._check_choice('reset', coalesce(setting, ''), array(select jsonb_object_keys(given))),
        case when given -> setting <> 'null' then slotwise._refuse(setting, 'is both given and named in reset') end
    from unnest(reset) setting;
    return (select coalesce(jsonb_object_agg(key, value), '{}') from jsonb_each(given) where value <> 'null')
        || coalesce((select jsonb_object_agg(setting, defaults -> setting) from unnest(reset) setting), '{}');
end $$;
