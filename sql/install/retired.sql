-- The functions that only earlier definitions called. They outlast the migration's transaction, for calls under way.
drop function if exists slotwise._retired_heartbeat, slotwise._retired_register_worker;
drop function if exists slotwise._end_attempts, slotwise._judge_attempt;
drop function if exists slotwise._assign_jobs, slotwise._assign_gang, slotwise._start_daemon, slotwise._stop_daemons;
drop function if exists slotwise._commit_extras, slotwise._load_holdings;
