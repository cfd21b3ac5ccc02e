-- The homes that rounds give to sticky keys.

create or replace function slotwise._keep_homes(pool_name text, now timestamptz, key text, homes text[]) returns void
language plpgsql as $$
declare
    binding slotwise.sticky_binding;
    have_changed boolean;
begin
    select * into binding from slotwise.sticky_binding b where (b.pool, b.sticky_key) = (pool_name, key);
    have_changed := not found or binding.worker || binding.later_workers <> homes;
    if not found then
        insert into slotwise.sticky_binding values (pool_name, key, homes[1], now, nullif(homes[2:], '{}'));
    elsif have_changed or binding.needed_at < now - interval '1 hour' then
        -- A locked binding is being removed, by a transaction that the round must not wait for.
        update slotwise.sticky_binding set worker = homes[1], later_workers = nullif(homes[2:], '{}'), needed_at = now where ctid = (
            select b.ctid from slotwise.sticky_binding b where (b.pool, b.sticky_key) = (pool_name, key) for update skip locked);
    end if;
    if have_changed then
        insert into slotwise.event (topic, pool, name) values ('binding', pool_name, key);
    end if;
end $$;

create or replace function slotwise._load_bindings(pools text[], sticky_keys text[])
returns table (pool text, sticky_key text, workers text[])
language plpgsql stable security definer as $$
begin
    return query
    select k.pool, k.key, coalesce(
        (select b.worker || b.later_workers from slotwise.sticky_binding b where (b.pool, b.sticky_key) = (k.pool, k.key)), '{}')
    from unnest(pools, sticky_keys) as k (pool, key);
end $$;
