-- Takes homes from sticky keys. Rounds give them.

create or replace function slotwise.unbind(sticky_key text, pool text = 'default') returns boolean
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    pool := coalesce(pool, 'default');
    perform slotwise._check_name('sticky_key', sticky_key);
    delete from slotwise.sticky_binding b where (b.pool, b.sticky_key) = (pool, sticky_key);
    if not found then
        return false;
    end if;
    perform slotwise._publish('binding', pool => pool, name => sticky_key);
    return true;
end $$;

comment on function slotwise.unbind is 'Forgets the homes of a sticky key, so that its next job chooses anew. False if it had none.';

-- Takes a worker's name from the homes of every key, and leaves the others.
create or replace function slotwise._forget_home(worker_name text) returns void
language plpgsql as $$
declare
    binding record;
begin
    for binding in
        select b.pool, b.sticky_key, array_remove(b.worker || b.later_workers, worker_name) as others
        from slotwise.sticky_binding b where worker_name = any (b.worker || b.later_workers) for update
    loop
        if binding.others = '{}' then
            perform slotwise.unbind(binding.sticky_key, binding.pool);
        else
            update slotwise.sticky_binding b set worker = binding.others[1], later_workers = nullif(binding.others[2:], '{}')
            where (b.pool, b.sticky_key) = (binding.pool, binding.sticky_key);
            perform slotwise._publish('binding', pool => binding.pool, name => binding.sticky_key);
        end if;
    end loop;
end $$;
