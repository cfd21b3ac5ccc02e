-- This runs under the first release's traffic. It rewrites no table, and locks none of those that every job passes through.
--
-- So what is new about a job has a table of its own, and a job that does not use it pays nothing. `job` and `daemon` could
-- not gain a column anyway: the first release builds whole rows of them, and its calls that are under way would fail.

-- Functions -----------------------------------------------------------------------------------------------------------

-- These get another signature. Renamed instead of dropped, they let the calls that are under way finish.
do $$
declare
    name text;
begin
    foreach name in array '{
        enqueue, find_jobs, cancel_jobs, retry_jobs, explain, configure_pool, configure_queue, put_daemon, check_worker,
        register_worker, heartbeat, receive, complete, complete_many, fail, fail_many, release, release_many, _settle_dependencies
    }'::text[] loop
        if to_regproc('slotwise.' || name) is not null then
            execute format('alter function slotwise.%I rename to %I', name, '_retired_' || name);
        end if;
    end loop;
end $$;

-- What find_jobs, cancel_jobs, retry_jobs and update_jobs choose jobs by. A null is no condition.
create type slotwise.job_filter as (
    queue text, kind text, state text, tenant text, worker text, before bigint, max_count int, batch text,
    finished_after timestamptz, finished_before timestamptz
);

-- What a step or a pass of a sweep looked at and changed, and where the next one goes on, if anything is left.
create type slotwise.sweep_work as (rows bigint, bytes bigint, changed bigint, resume_at jsonb);

-- Workers -------------------------------------------------------------------------------------------------------------

alter table slotwise.worker
    add column host text,
    add column device_memory jsonb, -- by device, the size of each of its units in thousandths
    add column kill_after interval, -- how long it lets a job take to stop, if it has said
    add column prefetch int not null default 0,
    add column prefetch_set_at timestamptz,
    add column previous uuid, -- the evicted life whose process began this one
    add column taken_over_at timestamptz;

-- A life that was taken over stays live until its jobs have ended, so a name can have several. One of them holds it.
drop index slotwise.one_life_per_name;
create unique index one_holder_per_name on slotwise.worker (name, coalesce(taken_over_at, 'infinity')) where ended_at is null;
create index worker_taken_over on slotwise.worker (name) where taken_over_at is not null and not cleared;

-- sql/feed/fence.sql makes it anew, for the new columns too.
drop trigger if exists fence on slotwise.worker;

-- Written by each registration that counts its pool's workers, so that two cannot count from the same snapshot.
create table slotwise.pool_count (pool text constraint pool_count_pkey primary key, counted_at timestamptz not null);

-- Jobs ----------------------------------------------------------------------------------------------------------------

-- A job that has an `on_conflict` other than the default, or has passed its unique key on.
create table slotwise.key_use (
    job_id bigint constraint key_use_pkey primary key,
    passed boolean not null default false,
    on_conflict text not null default 'keep'
);

-- A job that was retried by hand, and how often.
create table slotwise.retried_job (job_id bigint constraint retried_job_pkey primary key, run int not null);

-- A request to cancel names the run that it is for, so that a late one reaches no later run.
alter table slotwise.cancellation add column run int not null default 0;

-- What is left of such a request once its run has ended.
create table slotwise.served_cancellation (job_id bigint constraint served_cancellation_pkey primary key, run int not null);

-- Batches -------------------------------------------------------------------------------------------------------------

-- Members that one statement added, within one block of 64 ids. Bit n stands for the id that is n into the block.
create table slotwise.batch_member (
    first_job bigint constraint batch_member_pkey primary key,
    last_job bigint not null,
    bits bigint not null,
    created_at timestamptz not null,
    batch text not null
);
-- By another column than the primary key, so that no statistics can make Postgres walk that key for a batch.
create index batch_member_by_batch on slotwise.batch_member (batch, last_job);

create sequence slotwise.batch_change_number;

-- What one statement added to a batch's counts: to its `total`, and to those that `ended` in `state`.
create table slotwise.batch_change (
    xid xid8 default pg_current_xact_id(),
    number bigint default nextval('slotwise.batch_change_number'),
    total bigint not null default 0,
    ended bigint not null default 0,
    ended_at timestamptz,
    state slotwise.final_state,
    batch text not null,
    constraint batch_change_pkey primary key (xid, number)
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
create index batch_change_by_batch on slotwise.batch_change (batch);

-- The sums of the changes that have been folded.
create table slotwise.batch_count (
    batch text constraint batch_count_pkey primary key,
    total bigint not null,
    completed bigint not null,
    failed bigint not null,
    cancelled bigint not null,
    expired bigint not null,
    last_completed_at timestamptz,
    last_unsuccessful_at timestamptz
) with (fillfactor = 70);

create type slotwise.waiter_stage as enum (
    'waiting', -- its batch counts among its parents_left
    'told',    -- it has learnt of the batch's end, and retention still keeps the batch for it
    'done'     -- retention no longer does
);

-- A job that has `after_batch`, or a `run_if` other than the default.
create table slotwise.waiter (
    job_id bigint constraint waiter_pkey primary key,
    stage slotwise.waiter_stage not null,
    run_if text not null,
    batch text
);
create index waiter_by_batch on slotwise.waiter (batch, stage, run_if, job_id) where batch is not null;
-- For `health`. The coalesce keeps the searches for one batch's waiters off it.
create index waiter_by_age on slotwise.waiter (job_id) where coalesce(batch is not null and stage = 'waiting', false);

-- Attempts ------------------------------------------------------------------------------------------------------------

-- Postgres refuses a new value of an enum until it is committed, so views and SQL functions compare these as text.
alter type slotwise.outcome add value 'preempted';
alter type slotwise.topic add value 'stopping'; -- assignments `ids` of worker `subject` were told to stop

-- An attempt that was told to make room for another job.
create table slotwise.preemption (
    job_id bigint,
    attempt int,
    preempted_by bigint not null,
    constraint preemption_pkey primary key (job_id, attempt)
);
create index preemption_by_cause on slotwise.preemption (preempted_by);

-- An attempt that asked for less than a unit of a device, or for its memory. The objects are by device.
create table slotwise.device_share (
    job_id bigint,
    assignment bigint,
    fractions jsonb, -- of its unit, if the job asked for no whole one
    unit_memory jsonb, -- the size of its smallest unit, if the job asked for memory. From this the planner has the exact share
    amounts jsonb, -- what such a job holds of the device, in thousandths
    constraint device_share_pkey primary key (job_id, assignment)
);

-- Where the members meet.
alter table slotwise.gang_run add column port int;
create index gang_run_by_port on slotwise.gang_run (port);

-- What running jobs record --------------------------------------------------------------------------------------------
-- `member` is 0 outside a gang.

-- How far a log has got, and what it has lost.
create table slotwise.log (
    job_id bigint,
    attempt int,
    member smallint,
    written bigint not null default 0, -- bytes, with those that are missing
    seqs nummultirange not null default '{}', -- of the writes so far, so that a repeated one stores nothing
    missing bigint not null default 0,
    trimmed_to bigint, -- the position up to which the middle has been dropped
    gap_chunk bigint, -- the number of the last chunk that was dropped
    gap_at timestamptz,
    constraint log_pkey primary key (job_id, attempt, member)
);

create sequence slotwise.log_chunk_number;

-- A log's text. Followers read by number, and the middle is dropped by position.
create table slotwise.log_chunk (
    job_id bigint,
    chunk bigint,
    position bigint not null, -- of its first byte in its log
    at timestamptz not null,
    attempt int not null,
    bytes bigint not null, -- of its text or, in a note, of what the worker dropped
    member smallint not null,
    text text not null,
    constraint log_chunk_pkey primary key (job_id, chunk)
);
create index log_chunk_by_position on slotwise.log_chunk (job_id, attempt, member, position);

-- A gang member's text on its way to its log. No row outlives its transaction.
create unlogged table slotwise.pending_log (
    job_id bigint not null,
    attempt int not null,
    member smallint not null,
    queue text not null,
    text text not null,
    seq bigint,
    dropped bigint
);

-- A row for each member, so that none waits for another.
create table slotwise.progress (
    job_id bigint,
    member smallint,
    set_at timestamptz not null,
    value jsonb,
    constraint progress_pkey primary key (job_id, member)
);

-- By job, since it is for later attempts.
create table slotwise.checkpoint (
    job_id bigint,
    name text collate "C",
    value jsonb not null,
    constraint checkpoint_pkey primary key (job_id, name)
);

-- How a command exited.
create table slotwise.exit (
    job_id bigint,
    attempt int,
    member smallint,
    status int not null,
    reported_at timestamptz not null,
    constraint exit_pkey primary key (job_id, attempt, member)
);

-- Usage ---------------------------------------------------------------------------------------------------------------

-- An attempt that holds resources, until all its time is in usage_hour. It has a copy of what update_job can change.
create table slotwise.meter (
    job_id bigint,
    assignment bigint,
    counted_until timestamptz not null,
    member smallint not null,
    pool text not null,
    queue text not null,
    tenant text,
    resources jsonb not null, -- in thousandths
    constraint meter_pkey primary key (job_id, assignment)
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);

-- What has been counted. It outlasts the jobs.
create table slotwise.usage_hour (
    hour timestamptz,
    key uuid, -- a hash, since the names together can pass the size of an index entry
    pool text not null,
    queue text not null,
    tenant text,
    resource text not null,
    seconds numeric not null,
    constraint usage_hour_pkey primary key (hour, key)
);

-- Queues and pools ----------------------------------------------------------------------------------------------------

alter table slotwise.queue
    add column log_limit bigint,
    add column max_resources jsonb,
    add column tenant_max_resources jsonb,
    add column guarantee jsonb,
    add column preemptible boolean not null default false,
    add column min_runtime interval not null default '0',
    add column quotas jsonb not null default '{}'; -- the maxima and the guarantee by their names, in thousandths
-- A scheduler loads each pool's queues, and those that have a rate limit, whatever other queues there are.
create index queue_by_pool on slotwise.queue (pool, rate_limit);

-- A queue that has changed its pool, until a sweep has seen that none of its jobs runs in another.
create table slotwise.moved_queue (name text constraint moved_queue_pkey primary key);

alter table slotwise.pool add column fairness text not null default 'turns';

-- Daemons -------------------------------------------------------------------------------------------------------------

-- The rest of a definition. The row outlasts its daemon, whose last copies still need the delay.
create table slotwise.daemon_option (
    daemon text constraint daemon_option_pkey primary key,
    replicas int,
    prefers jsonb,
    wait_for_ready boolean not null,
    drain_delay interval not null,
    earlier_revisions jsonb not null, -- by the hash of their definitions, those that may still run
    copies_before int not null -- how many ran when the revision changed
);

alter table slotwise.daemon_run
    add column waits_for_ready boolean not null default false,
    add column stop_at timestamptz, -- it has left `endpoints`, and its worker has yet to be told
    add column restarts int not null default 0,
    add column failed_after interval; -- how long the run before it lasted, if that failed
-- With the worker, since a lookup of one run may choose it over the primary key.
create index daemon_run_by_daemon on slotwise.daemon_run (daemon, worker_name);

-- What a copy last said. Rounds write daemon_run, and must not wait for a handler's transaction.
create table slotwise.readiness (job_id bigint constraint readiness_pkey primary key, ready boolean not null, address text);

-- What keeps the revision from running as wanted, and since when.
alter table slotwise.daemon_target
    add column revision bigint,
    add column replicas int,
    add column reason text,
    add column detail text,
    add column worker text,
    add column stalled boolean,
    add column since timestamptz;

-- Schedules -----------------------------------------------------------------------------------------------------------

-- A parsed cron expression. The numbers ascend.
create type slotwise.cron as (
    expression text,
    seconds int[],
    minutes int[],
    hours int[],
    days text[],
    months int[],
    weekdays text[],
    needs_both_days boolean, -- or else either day field is enough
    is_fixed_time boolean    -- it fires once a day also when the clocks skip or repeat its time
);

alter table slotwise.schedule
    add column parsed slotwise.cron,
    add column caveat text, -- why it is still read by the first release's rules
    add column review_at timestamptz not null default '-infinity'; -- when to work out next_run_at anew
create index schedule_by_turn on slotwise.schedule (
    (case when next_run_at is null and error is null then '-infinity' else least(next_run_at, review_at) end), name);

-- What rounds remember ------------------------------------------------------------------------------------------------

alter table slotwise.sticky_binding add column later_workers text[]; -- the homes after the first, the oldest first
alter table slotwise.planner_note add column error text; -- why schedulers cannot read it

-- The latest turns of one queue's tenants, which count in place of their rows in planner_note.
create table slotwise.pending_turns (
    pool text,
    key uuid,
    subject jsonb not null,
    turns jsonb not null,
    constraint pending_turns_pkey primary key (pool, key)
);
-- Each round writes them anew, so they are not worth compressing.
alter table slotwise.pending_turns alter turns set storage external;

alter table slotwise.verdict
    add column obstacle text, -- what the reason leaves open
    add column worker text, -- the one that it is about
    add column amounts jsonb; -- those that were judged, of a family whose amounts vary
-- The verdicts that waiting does not end, for `health`.
create index verdict_that_lasts on slotwise.verdict (class) where coalesce(obstacle, reason)
    in ('paused', 'no_worker', 'labels', 'too_large', 'not_ready', 'daemons', 'home_offline', 'home_unfit',
        'above_max_resources', 'above_tenant_max_resources', 'above_guarantee');

-- What `health` reports -----------------------------------------------------------------------------------------------

alter table slotwise.scheduler add column failing_chores jsonb, add column refused_rounds jsonb;

-- Attempts of one kind that failed, timed out, or were lost or preempted together, in the last hour. No other end writes here.
create table slotwise.failure (
    first_assignment bigint, -- of the event that announces them
    kind text,
    queue text not null,
    outcome slotwise.outcome not null,
    failed_at timestamptz not null,
    attempts int not null,
    against_queue int not null, -- those of them that tell of the queue's jobs, and not of a daemon or a worker
    example_job bigint not null,
    constraint failure_pkey primary key (first_assignment, kind)
);
create index failure_by_age on slotwise.failure (failed_at);
create index failure_by_queue on slotwise.failure (queue, failed_at) where against_queue > 0;

-- Why a fleet's provisioner keeps failing. The row outlasts one that fails so badly that it ends.
create table slotwise.fleet_failure (
    fleet text constraint fleet_failure_pkey primary key,
    pool text not null,
    error text not null,
    reported_at timestamptz not null
);

-- The feed ------------------------------------------------------------------------------------------------------------

-- The epoch under way ends here.
delete from slotwise.epoch;
alter table slotwise.epoch
    add column written_in text not null, -- which copy of the data, since a restore brings the row along
    add column began_at timestamptz not null,
    add column batch_changes_from xid8 not null default '0'; -- no batch_change is left with an earlier transaction

-- A change on its way to the lock of its pool. No row outlives its transaction.
create unlogged table slotwise.fence_request (
    pool text not null,
    made_at timestamptz not null,
    repeats int not null -- how many requests came before it in the same statement
);

-- The second part of a migration --------------------------------------------------------------------------------------

create type slotwise.migration_work as enum (
    'index',   -- build the index `name` of sql/install/large_indexes.sql
    'fill',    -- call _fill_<name>(position) until it returns null in place of the next position
    'clean_up' -- drop what sql/install/retired.sql lists
);

-- What is left to do after a migration's transaction.
create table slotwise.migration_step (
    work slotwise.migration_work,
    name text,
    position bigint not null default 0,
    worked_at timestamptz,
    constraint migration_step_pkey primary key (work, name)
);

insert into slotwise.migration_step (work, name) values
    ('index', 'deferred_item_by_time_and_job'),
    ('index', 'deferred_item_by_expiry_and_job'),
    ('index', 'queue_item_by_expiry_and_job'),
    ('index', 'queue_item_by_family'),
    ('index', 'event_that_counts'),
    ('index', 'history_of_unsuccessful_attempts'),
    ('index', 'job_by_sticky_key_and_id'),
    ('fill', 'meters'),
    ('fill', 'orphans'),
    ('fill', 'schedules'),
    ('fill', 'whole_errors');
