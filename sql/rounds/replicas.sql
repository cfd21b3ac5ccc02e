-- Replicas say that they are alive, and one of them is chosen to record the planner's verdicts.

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
