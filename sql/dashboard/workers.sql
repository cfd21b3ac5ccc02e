-- What the dashboard reads of workers. As functions these are never compiled, which would take longer than they do.

-- Little enough of each worker to count and draw a large fleet. Where `workers` judges each one, this judges only the few
-- that may be other than ready. Those that are offline come last, the latest first.
create or replace function slotwise._fleet_outline()
returns table (name text, pool text, status text, slots int, held_slots int, gpus int, has_devices boolean)
language plpgsql stable security definer set enable_seqscan = on set enable_nestloop = off as $$
begin
    return query
    with unusual as (
        select w.id, w.condition, w.overloaded from slotwise._suspect_worker w
        union
        select w.id, w.condition, w.overloaded
        from slotwise.worker_name n, lateral (select * from slotwise._worker w where w.id = n.worker offset 0) w where n.drained
    ), held as (
        -- What an earlier life holds counts against the one that took it over.
        select coalesce(n.worker, a.worker) as worker, sum(a.slots) as slots
        from slotwise._holding a left join (slotwise.worker earlier join slotwise.worker_name n on n.name = earlier.name)
            on earlier.id = a.worker and earlier.taken_over_at is not null and not earlier.cleared
        group by 1
    )
    select w.name, w.pool,
        slotwise._worker_status(case when w.ended_at is null then coalesce(u.condition, 'ready') else 'offline' end,
            coalesce(u.overloaded, false), w.slots, coalesce(held.slots, 0)),
        w.slots, least(coalesce(held.slots, 0), w.slots)::int, coalesce(jsonb_array_length(w.devices -> 'gpu'), 0), w.devices <> '{}'
    from slotwise.worker w join slotwise.worker_name n on n.worker = w.id
        left join unusual u on u.id = w.id left join held on held.worker = w.id
    order by w.ended_at desc nulls first, w.pool collate "C", w.name collate "C";
end $$;

-- What a search looks at. Workers that declared the same share a row, whatever their labels.
create or replace function slotwise._fleet_traits()
returns table (kinds text[], devices jsonb, amounts jsonb, labels_by_worker jsonb)
language plpgsql stable security definer set enable_seqscan = on as $$
begin
    return query
    select alike.kinds, alike.devices, (
        select jsonb_object_agg(name, trim_scale(amount::numeric * 0.001)::text) from (
            select * from jsonb_each_text(alike.resources)
            union all
            select d.key || '.memory', (select max(size::numeric) from jsonb_array_elements_text(d.value) size)::text
            from jsonb_each(alike.device_memory) d
            union all
            select 'slots', (alike.slots * 1000::bigint)::text
        ) as declared (name, amount)
    ), alike.labels
    from (
        select w.kinds, w.devices, w.resources, w.device_memory, w.slots, jsonb_object_agg(w.name, w.labels) as labels
        from slotwise.worker_name n join slotwise.worker w on w.id = n.worker group by 1, 2, 3, 4, 5
    ) alike;
end $$;

-- A selector as in `requires`, which may also compare with a quantity, as in memory>=64Gi.
create or replace function slotwise._parse_worker_search(search text) returns jsonb
language plpgsql stable security definer as $$
declare
    comparison constant text := '([<>]=?\s*)([0-9.]+[kKMGTPE]i?)(?=\s*(,|$))';
    quantity text;
begin
    perform slotwise._check_limit('search', length(search), 2000, 'characters');
    loop
        quantity := (regexp_match(search, comparison))[2];
        exit when quantity is null;
        search := regexp_replace(search, comparison,
            '\1 ' || slotwise._parse_quantity('search', 'an amount', to_jsonb(quantity))::numeric * 0.001);
    end loop;
    return slotwise._parse_selector('search', search);
end $$;

-- Each worker as `workers` has it, with its rows of `devices`.
create or replace function slotwise._worker_portraits(names text[])
returns table (worker jsonb, units jsonb, ended_at timestamptz, end_reason text, drained boolean)
language plpgsql stable security definer as $$
begin
    return query
    select to_jsonb(w) || jsonb_build_object('kill_after', extract(epoch from w.kill_after)),
        coalesce((select jsonb_agg(d order by d.device, d.position) from slotwise.devices d where d.worker = n.name), '[]'),
        life.ended_at, life.end_reason, n.drained
    from unnest(names) with ordinality as asked (name, place),
        lateral (select * from slotwise.worker_name n where n.name = asked.name offset 0) n,
        lateral (select * from slotwise.worker life where life.id = n.worker offset 0) life,
        lateral (select * from slotwise.workers w where w.id = n.worker offset 0) w
    order by asked.place;
end $$;
