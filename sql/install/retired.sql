-- The functions that only earlier definitions called. They outlast the migration's transaction, for calls under way.
-- A name that is in use again has its earlier arguments.
drop function if exists
    -- Renamed by the migration.
    slotwise._retired_cancel_jobs, slotwise._retired_check_worker, slotwise._retired_complete, slotwise._retired_complete_many,
    slotwise._retired_configure_pool, slotwise._retired_configure_queue, slotwise._retired_enqueue, slotwise._retired_explain,
    slotwise._retired_fail, slotwise._retired_fail_many, slotwise._retired_find_jobs, slotwise._retired_heartbeat,
    slotwise._retired_put_daemon, slotwise._retired_receive, slotwise._retired_register_worker, slotwise._retired_release,
    slotwise._retired_release_many, slotwise._retired_retry_jobs, slotwise._retired__settle_dependencies,
    -- Of jobs and reports.
    slotwise._add_dependencies(bigint[], bigint[]), slotwise._cancel_if_requested, slotwise._check_parents_in_batch,
    slotwise._end_attempts, slotwise._judge_attempt, slotwise._matching_jobs, slotwise._stop_jobs,
    slotwise._store_jobs(slotwise.job, bigint[], jsonb[], jsonb[]), slotwise._validated_in_batch,
    -- Of rounds.
    slotwise._assign_gang, slotwise._assign_jobs, slotwise._await_round, slotwise._bind, slotwise._commit_extras,
    slotwise._describe_class, slotwise._list_classes, slotwise._load_holdings, slotwise._load_homes, slotwise._read_classes,
    slotwise._record_verdicts, slotwise._start_daemon, slotwise._stop_daemons,
    -- Of sweeps.
    slotwise._advance_schedule, slotwise._due_schedules(), slotwise._finish_gang, slotwise._lock_for_removal(bigint[], boolean),
    slotwise._remove_jobs(text, boolean, bigint[], timestamptz), slotwise._remove_old_bindings, slotwise._remove_old_workers,
    slotwise._settle_children(bigint[]), slotwise._sweep_daemons(), slotwise._sweep_deadlines(), slotwise._sweep_due(),
    slotwise._sweep_feed(), slotwise._sweep_gangs(), slotwise._sweep_lost(), slotwise._sweep_records(),
    slotwise._sweep_retention(), slotwise._sweep_stops();
