-- An attempt's share of a device is worked out once, as it opens, since its job and its worker may not outlast it.

-- The columns of `device_share` for a job that has these units of a life. All are null if it has them whole.
create or replace function slotwise._share_of(
    units jsonb, job bigint, life uuid, out fractions jsonb, out unit_memory jsonb, out amounts jsonb
)
language plpgsql stable as $$
declare
    needs constant jsonb := (select j.parsed -> 'resources' from slotwise.job j where j.id = job);
    device text;
    fraction numeric;
    memory numeric;
    size numeric;
begin
    for device in select jsonb_object_keys(units) loop
        fraction := coalesce((needs ->> device)::numeric * 0.001, 0);
        memory := (needs ->> (device || '.memory'))::numeric;
        size := null;
        if memory > 0 then
            select min((w.device_memory -> device ->> unit.place::int - 1)::numeric) into size
            from slotwise.worker w, jsonb_array_elements_text(w.devices -> device) with ordinality as unit (name, place)
            where w.id = life and units -> device ? unit.name;
        end if;
        if fraction < 1 then
            -- Cut to 15 places, so that a sum never passes 1.
            fraction := trim_scale(greatest(fraction, div(memory * 1e15, size) * 1e-15));
            fractions := coalesce(fractions, '{}') || jsonb_build_object(device, fraction);
        end if;
        if size is not null then
            unit_memory := coalesce(unit_memory, '{}') || jsonb_build_object(device, size::text);
            amounts := coalesce(amounts, '{}') || jsonb_build_object(device, trim_scale(fraction * 1000)::text);
        end if;
    end loop;
end $$;

-- For the attempts of these workers, from a number on.
create or replace function slotwise._record_shares(workers uuid[], first_assignment bigint) returns void
language plpgsql as $$
begin
    insert into slotwise.device_share
    select a.job_id, a.id, s.*
    from (select distinct unnest(workers)) as planned (id), lateral (
        select * from slotwise.assignment a where a.worker = planned.id and a.id >= first_assignment and a.devices is not null offset 0
    ) a, slotwise._share_of(a.devices, a.job_id, a.worker) s
    where s.fractions is not null or s.unit_memory is not null;
end $$;

-- As a subquery of `receive`, it would open its table in each call, also for plain jobs.
create or replace function slotwise._fractions_of(job bigint, number bigint) returns jsonb
language plpgsql stable as $$
begin
    return coalesce((select s.fractions from slotwise.device_share s where (s.job_id, s.assignment) = (job, number)), '{}');
end $$;
