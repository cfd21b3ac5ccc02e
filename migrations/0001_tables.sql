-- Tables are private and have singular names. There are no foreign keys: they cost a third of the throughput.

-- Jobs ---------------------------------------------------------------------------------------------------------------
-- A job is written once. Its state is the one other table that has a row for it: deferred_item, queue_item,
-- assignment (with gang_run for a gang), or the row of history that has a state.

create type slotwise.outcome as enum ('completed', 'failed', 'timed_out', 'lost', 'released', 'cancelled');
create type slotwise.final_state as enum ('completed', 'failed', 'cancelled', 'expired');

create sequence slotwise.job_id;
create sequence slotwise.assignment_id;

create table slotwise.job (
    id bigint constraint job_pkey primary key,
    created_at timestamptz not null,
    run_at timestamptz not null,
    class uuid not null, -- a hash of all that placement looks at
    priority int not null,
    max_attempts int not null,
    queue text not null,
    kind text not null,
    payload jsonb not null,
    -- From here on null means the default, so that a plain job stays small.
    metadata jsonb,
    requires text,
    prefers jsonb,
    slots int,
    resources jsonb,
    parsed jsonb, -- requires, prefers and resources as the planner reads them
    sticky_key text,
    sticky_worker text,
    sticky text,
    sticky_wait interval,
    retry_delay interval,
    retry_max_delay interval,
    timeout interval,
    schedule_timeout interval,
    unique_key text,
    unique_until text,
    concurrency_key text,
    concurrency_limit int,
    tenant text,
    depends_on bigint[],
    gang int,
    gang_spread boolean,
    daemon text
);
create index job_by_sticky_key on slotwise.job (sticky_key) where sticky_key is not null;

-- A job that a round may place now.
create table slotwise.queue_item (
    job_id bigint not null,
    ready_at timestamptz not null,
    class uuid not null,
    attempts int not null,
    failures int not null, -- the attempts that count against max_attempts
    expires_at timestamptz,
    constraint queued_once primary key (class, job_id)
);
create index queue_item_by_expiry on slotwise.queue_item (expires_at) where expires_at is not null;

-- A job that waits for its time or its parents, outside the range that rounds read.
create table slotwise.deferred_item (
    job_id bigint constraint deferred_once primary key,
    ready_at timestamptz not null,
    class uuid not null,
    attempts int not null,
    failures int not null,
    expires_at timestamptz,
    parents_left int not null,
    queue text not null
);
create index deferred_item_by_time on slotwise.deferred_item (ready_at) where parents_left = 0;
create index deferred_item_by_expiry on slotwise.deferred_item (expires_at) where expires_at is not null;
create index deferred_item_by_queue on slotwise.deferred_item (queue);

-- An open attempt. Deleting the row is what returns its capacity, so that happens exactly once.
create table slotwise.assignment (
    id bigint not null,
    job_id bigint not null,
    assigned_at timestamptz not null,
    worker uuid not null,
    attempt int not null,
    failures int not null,
    member smallint not null, -- 0 outside a gang
    in_gang boolean not null,
    of_daemon boolean not null,
    queue text not null,
    deadline timestamptz,
    devices jsonb,
    constraint assignment_pkey primary key (worker, id),
    constraint one_open_assignment unique (job_id, member)
);
create index assignment_by_deadline on slotwise.assignment (deadline) where deadline is not null;

-- A gang, from its placement until a sweep has seen all its members end.
create table slotwise.gang_run (
    job_id bigint primary key,
    attempt int not null,
    failures int not null,
    peers jsonb not null
);

-- An ended attempt (it has an outcome), a job's end (it has a state), or usually both in one row.
create table slotwise.history (
    job_id bigint not null,
    finished_at timestamptz not null,
    assignment bigint,
    assigned_at timestamptz,
    attempt int not null,
    outcome slotwise.outcome,
    state slotwise.final_state,
    worker text,
    member smallint,
    devices jsonb,
    result jsonb,
    error text,
    retry_at timestamptz
);
create index history_by_job on slotwise.history (job_id);
create index history_of_unsuccessful_jobs on slotwise.history (state, job_id) where state <> 'completed';

-- Jobs that finished together. Retention reads these, which spares history an index by time.
create table slotwise.finished_batch (
    queue text not null,
    completed boolean not null,
    finished_at timestamptz not null,
    job_ids bigint[] not null
);
create index finished_batch_by_age on slotwise.finished_batch (queue, completed, finished_at);
alter table slotwise.finished_batch alter job_ids set storage external;

-- The latest holder of a key. Nothing frees it: the next enqueue looks at whether that job still holds it.
create table slotwise.unique_key (
    kind text,
    key text,
    job_id bigint not null,
    constraint one_holder_per_key primary key (kind, key)
);

create table slotwise.dependency (
    parent bigint,
    child bigint,
    settled boolean not null,
    constraint dependency_pkey primary key (parent, child)
);
create index dependency_unsettled on slotwise.dependency (parent) where not settled;

-- These three have no unique key, because a duplicate is harmless and a key would make one writer wait for another.
create table slotwise.cancellation (job_id bigint not null);
create index cancellation_by_job on slotwise.cancellation (job_id);

create table slotwise.stop (
    worker uuid not null,
    assignment bigint not null,
    reason slotwise.outcome not null,
    requested_at timestamptz not null
);
create index stop_by_assignment on slotwise.stop (worker, assignment);

create table slotwise.backpressure (worker uuid not null, until timestamptz not null);
create index backpressure_by_worker on slotwise.backpressure (worker);

-- Workers ------------------------------------------------------------------------------------------------------------

create sequence slotwise.registrations;

-- One life of a worker.
create table slotwise.worker (
    id uuid primary key,
    name text not null,
    pool text not null,
    kinds text[] not null,
    queues text[],
    slots int not null,
    labels jsonb not null,
    resources jsonb not null, -- in thousandths, with the counts of devices
    devices jsonb not null,
    address text,
    metadata jsonb,
    registered_at timestamptz not null,
    ended_at timestamptz,
    end_reason text constraint known_end_reason check (end_reason in ('evicted', 'replaced', 'deregistered', 'released')),
    cleared boolean not null default false -- offline, and its assignments have all ended
);
create unique index one_life_per_name on slotwise.worker (name) where ended_at is null;
create index worker_to_clear on slotwise.worker (ended_at) where ended_at is not null and not cleared;
create index worker_to_remove on slotwise.worker (ended_at) where cleared;

-- What outlasts a restart.
create table slotwise.worker_name (
    name text constraint worker_name_pkey primary key,
    worker uuid, -- the latest life
    drained boolean not null default false
);

create table slotwise.heartbeat (
    worker uuid primary key,
    heard_at timestamptz not null,
    usage jsonb,
    utilisation numeric, -- the greatest share of a declared resource in use
    expected boolean not null default true -- false once the worker is cleared
) with (fillfactor = 70);

-- Totals of the events that have been folded.
create table slotwise.worker_tally (
    worker uuid primary key,
    completed bigint not null,
    failed bigint not null,
    last_assignment bigint
);

-- Settings -----------------------------------------------------------------------------------------------------------

create table slotwise.pool (
    name text constraint pool_pkey primary key,
    unhealthy_after interval not null,
    evict_after interval not null,
    stop_timeout interval not null,
    reserve_after interval not null,
    busy_above numeric not null,
    min_workers int not null,
    max_workers int not null
);

-- Only queues that have been configured or paused.
create table slotwise.queue (
    name text constraint queue_pkey primary key,
    pool text not null,
    paused boolean not null,
    strategy text not null,
    weight int not null,
    concurrency_limit int,
    rate_limit int,
    rate_period interval not null,
    retention interval not null,
    failed_retention interval not null
);

create sequence slotwise.revision;

create table slotwise.daemon (
    name text constraint daemon_pkey primary key,
    revision bigint not null,
    kind text not null,
    payload jsonb not null,
    queue text not null,
    requires text,
    slots int,
    resources jsonb,
    parsed jsonb,
    restart text not null,
    updated_at timestamptz not null
);

create table slotwise.schedule (
    name text constraint schedule_pkey primary key,
    cron text not null,
    timezone text not null,
    job jsonb not null,
    covered_until timestamptz not null, -- no firing up to this time is owed
    next_run_at timestamptz,
    last_run_at timestamptz,
    last_job_id bigint,
    error text
);

create table slotwise.access (
    role text,
    level text,
    constraint access_pkey primary key (role, level)
);

-- What schedulers write ------------------------------------------------------------------------------------------------

create table slotwise.scheduler (
    id uuid constraint scheduler_pkey primary key,
    name text not null,
    version text not null,
    started_at timestamptz not null,
    last_seen timestamptz not null,
    in_touch_since timestamptz not null -- the end of the last gap between two check-ins
);

-- The latest run of a daemon on a worker name.
create table slotwise.daemon_run (
    worker_name text,
    daemon text,
    revision bigint not null,
    worker uuid not null,
    job_id bigint not null,
    assignment bigint, -- null once a sweep has recorded the end
    stopping boolean not null,
    started_at timestamptz not null,
    ended_at timestamptz,
    ending text,
    error text,
    quick_ends int not null,
    constraint one_run_per_worker primary key (worker_name, daemon)
);

create table slotwise.sticky_binding (
    pool text,
    sticky_key text,
    worker text not null,
    needed_at timestamptz not null,
    constraint one_home_per_key primary key (pool, sticky_key)
);
create index sticky_binding_by_age on slotwise.sticky_binding (needed_at);

-- What the planner remembers between rounds: round-robin cursors and fair turns.
create table slotwise.planner_note (
    pool text,
    key uuid, -- a hash, since the names together can pass the size of an index entry
    note jsonb not null,
    constraint planner_note_pkey primary key (pool, key)
);

-- Jobs started in a queue that has a rate limit.
create table slotwise.rate_grant (queue text not null, granted_at timestamptz not null, jobs int not null);
create index rate_grant_by_time on slotwise.rate_grant (queue, granted_at);

-- Why the planner cannot place a class.
create table slotwise.verdict (
    class uuid constraint verdict_pkey primary key,
    reason text not null,
    detail text not null,
    shortfall jsonb
);

-- How many workers the planner wants a daemon on.
create table slotwise.daemon_target (daemon text constraint daemon_target_pkey primary key, wanted int not null);

create table slotwise.queue_minute (
    queue text,
    minute timestamptz,
    completed bigint not null,
    failed bigint not null,
    started bigint not null,
    total_wait float8 not null,
    max_wait float8 not null,
    constraint queue_minute_pkey primary key (minute, queue)
);

-- What provisioners write ----------------------------------------------------------------------------------------------

-- The copy of a provisioner that may start workers.
create table slotwise.fleet (
    name text constraint one_leader_per_fleet primary key,
    leader uuid not null,
    led_until timestamptz not null
);

-- A worker from just before it is started until it has ended.
create table slotwise.fleet_worker (
    name text constraint fleet_worker_pkey primary key,
    fleet text not null,
    enrolled_at timestamptz not null
);

-- The feed -------------------------------------------------------------------------------------------------------------
-- Schedulers keep their caches current by reading the events that their last snapshot could not see. Events are
-- only inserted, so writers never meet, and one statement writes one event however many jobs it moves.

create type slotwise.topic as enum (
    'class',    -- queue items of class `subject` came or went, from job id `number` on
    'started',  -- `number` jobs of queue `name` were placed, after `total_wait` and `max_wait` seconds
    'assigned', -- worker `subject` got assignments, from `ids[1]` to `ids[2]`
    'ended',    -- assignments `ids` of worker `subject` ended with outcome `name`
    'finished', -- jobs `ids` of queue `name` ended; `number` is their count if completed, 0 if failed, else null
    'awaited',  -- jobs `ids` got new dependants
    'worker',   -- worker `subject` changed
    'binding',  -- sticky key `name` has another home
    'settings', -- a pool, queue or daemon changed
    'round',    -- replica `subject` committed a plan
    'sweep'     -- a sweep has work to do
);

create table slotwise.event (
    xid xid8 not null default pg_current_xact_id(),
    at timestamptz not null default clock_timestamp(),
    topic slotwise.topic not null,
    subject uuid,
    number bigint,
    pool text,
    name text,
    ids bigint[],
    total_wait float8,
    max_wait float8
);
create index event_by_xid on slotwise.event (xid);
alter table slotwise.event alter ids set storage external;

-- At most one row, about this run of the server. It is unlogged so that a crash or a failover erases it.
create unlogged table slotwise.epoch (
    server_started_at timestamptz not null,
    hearing_since timestamptz not null, -- a worker's silence counts from here at the earliest
    generation bigint not null, -- rises with each fold of the feed
    mark pg_snapshot not null, -- the next fold takes the events that this snapshot sees
    marked_at timestamptz not null,
    folded_below xid8 not null default '0' -- no event is left with an earlier transaction
);

-- Rows pass quickly through these, so they are vacuumed by the count of dead rows and without pauses.
do $$
declare
    busy_table text;
begin
    foreach busy_table in array '{queue_item, deferred_item, assignment, event, finished_batch}'::text[] loop
        execute format(
            'alter table slotwise.%I set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0)',
            busy_table);
    end loop;
end $$;
