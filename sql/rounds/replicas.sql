-- Replicas say that they are alive, and one of them records the planner's verdicts.

-- Whether this replica is the one to record verdicts: the longest-running of those alive. A single pass, with the
-- nil id, counts as a scheduler but is never chosen. `failing` chores and `refused` rounds are for `health`.
create or replace function slotwise._report_presence(
    revision int, replica uuid, replica_name text, replica_version text, failing jsonb, refused jsonb
) returns table (stores_verdicts boolean, at bigint)
language plpgsql security definer as $$
declare
    now constant timestamptz := clock_timestamp();
begin
    perform slotwise._check_revision('this scheduler', revision), slotwise._ensure_epoch();
    insert into slotwise.scheduler as s values (replica, replica_name, replica_version, now, now, now, failing, refused)
    on conflict on constraint scheduler_pkey do update set name = replica_name, last_seen = now, failing_chores = failing,
        refused_rounds = refused,
        in_touch_since = case when s.last_seen < now - interval '1.5 seconds' then now else s.in_touch_since end;
    return query select replica is not distinct from (
        select s.id from slotwise.scheduler s
        where s.last_seen > now - interval '3 seconds' and s.id <> '00000000-0000-0000-0000-000000000000'
        order by s.started_at, s.id limit 1), slotwise._micros(now);
end $$;

create or replace function slotwise._check_out(replica uuid) returns void
language sql security definer as $$
    delete from slotwise.scheduler where id = replica
$$;

-- `verdicts` is an object by class, in which null removes one. With `complete`, all the others are removed too.
create or replace function slotwise._record_verdicts(verdicts jsonb, complete boolean, daemon_targets jsonb) returns boolean
language plpgsql security definer as $$
begin
    if not pg_try_advisory_xact_lock(x'736c6f73'::int, hashtext('verdicts')) then
        return false;
    end if;
    if complete then
        delete from slotwise.verdict v where not verdicts ? v.class::text;
    end if;
    delete from slotwise.verdict v where v.class = any (array(select key::uuid from jsonb_each(verdicts) where value = 'null'));
    insert into slotwise.verdict
    select new.* from (
        select key::uuid as class, value ->> 'reason' as reason, value ->> 'detail' as detail,
            nullif(value -> 'shortfall', 'null') as shortfall, value ->> 'obstacle' as obstacle, value ->> 'worker' as worker
        from jsonb_each(verdicts) where value <> 'null'
    ) new
    where (select v from slotwise.verdict v where v.class = new.class) is distinct from row(new.*)::slotwise.verdict
    on conflict on constraint verdict_pkey do update set (class, reason, detail, shortfall, obstacle, worker) = row(excluded.*);

    delete from slotwise.daemon_target t where daemon_targets -> t.daemon is distinct from to_jsonb(t.wanted);
    insert into slotwise.daemon_target select key, value::int from jsonb_each(daemon_targets) on conflict do nothing;
    return true;
end $$;
