-- Stores why jobs wait: a verdict for each class that the planner knows, and one for the rest of its family.

-- `verdicts` is an object by class, in which null removes one. With `only_kept`, those of all other classes go too.
create or replace function slotwise._store_verdicts(verdicts jsonb, only_kept uuid[], daemon_targets jsonb) returns boolean
language plpgsql security definer as $$
begin
    if not pg_try_advisory_xact_lock(x'736c6f73'::int, hashtext('verdicts')) then
        return false;
    end if;
    if only_kept is not null then
        delete from slotwise.verdict v where v.class = any (array(select class from slotwise.verdict except select unnest(only_kept)));
    end if;
    delete from slotwise.verdict v where v.class = any (array(select key::uuid from jsonb_each(verdicts) where value = 'null'));
    insert into slotwise.verdict
    select new.* from (
        select key::uuid as class, value ->> 'reason' as reason, value ->> 'detail' as detail,
            nullif(value -> 'shortfall', 'null') as shortfall, value ->> 'obstacle' as obstacle, value ->> 'worker' as worker,
            nullif(value -> 'amounts', 'null') as amounts
        from jsonb_each(verdicts) where value <> 'null'
    ) new
    where (select v from slotwise.verdict v where v.class = new.class) is distinct from row(new.*)::slotwise.verdict
    on conflict on constraint verdict_pkey do update set (class, reason, detail, shortfall, obstacle, worker, amounts) = row(excluded.*);

    delete from slotwise.daemon_target t where daemon_targets -> t.daemon is distinct from to_jsonb(t.wanted);
    insert into slotwise.daemon_target select key, value::int from jsonb_each(daemon_targets) on conflict do nothing;
    return true;
end $$;
