-- What the schedulers of revision 1 call. They tell no revision, and retry most errors, but they exit on 42501.
-- They add advice on access to the message.

create or replace function slotwise._stop_first_scheduler() returns void
language plpgsql as $$
begin
    raise insufficient_privilege using message =
        'this scheduler is older than the schema and places no more jobs; replace it with the release that ran the '
        'migration, and ignore the advice that follows';
end $$;

create or replace function slotwise._check_in(replica uuid, replica_name text, replica_version text)
returns table (is_judge boolean, at bigint)
language plpgsql security definer as $$ begin perform slotwise._stop_first_scheduler(); end $$;

create or replace function slotwise._open_feed(out snapshot text, out generation bigint, out now bigint)
language plpgsql security definer as $$ begin perform slotwise._stop_first_scheduler(); end $$;

create or replace function slotwise._read_feed(since text, since_generation bigint, applied text[])
returns table (topic text, at bigint, subject uuid, number bigint, pool text, name text, ids bigint[])
language plpgsql security definer as $$ begin perform slotwise._stop_first_scheduler(); end $$;

create or replace function slotwise._commit_plan(
    pool_name text, replica uuid, since text, since_generation bigint, planned_workers uuid[], classes jsonb,
    job_ids bigint[], places int[], job_classes int[], job_workers int[], devices jsonb, extras jsonb,
    out status text, out first_assignment bigint, out assigned_at bigint, out xid text
)
language plpgsql security definer as $$ begin perform slotwise._stop_first_scheduler(); end $$;

create or replace function slotwise._sweep(name text) returns bigint
language plpgsql security definer as $$ begin perform slotwise._stop_first_scheduler(); end $$;
