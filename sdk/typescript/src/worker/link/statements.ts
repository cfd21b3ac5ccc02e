// The worker's side of the SQL protocol.

export const REGISTER = `
  select slotwise.register_worker(
    name => $1, kinds => $2, slots => $3, labels => $4, resources => $5, devices => $6, queues => $7, pool => $8,
    address => $9, metadata => $10, take_over => $11, host => $12, kill_after => $13, device_memory => $14,
    previous => $15)`;

export const DEREGISTER = "select slotwise.deregister_worker($1, release => true)";

export const WITHDRAW_COPIES = "select slotwise.withdraw_copies($1)";

export const HEARTBEAT = `
  select status, array_to_string(stop, ','), extract(epoch from next_in), taken_over, epoch
  from slotwise.heartbeat($1, $2)`;

export const STOPS = "select assignment, reason from slotwise.stops($1)";

/** The deadline travels as the seconds that are left, because the worker's clock may disagree with the database's. */
export const RECEIVE = `
  select assignment, job_id, attempt, attempts_left, queue, kind, payload, metadata,
    date_part('epoch', deadline) - date_part('epoch', now()), nullif(devices, '{}'), member, peers,
    batch, after_batch, nullif(shares, '{}')
  from slotwise.receive($1, $2, $3)`;

export const ADJUST_PREFETCH = `
  select slots, hand_back, extract(epoch from next_in)
  from slotwise.adjust_prefetch($1, make_interval(secs => $2), $3, make_interval(secs => $4), make_interval(secs => $5))`;

/** A standby refuses to give a transaction id, and so cannot answer from the past. */
export const OPEN_ASSIGNMENTS = `
  select array_to_string(array(select assignment from slotwise.receive($1, 0, 2147483647) where assignment <= $2), ',')
  where pg_current_xact_id() is not null`;

// Reports give up soon on an assignment that another transaction has locked, so that other reports can pass.

export const COMPLETE_MANY = `
  select count(*) from (
    select slotwise.complete_many($1, $2, $3) where slotwise._limit_transaction(lock_ms => 50)) as accepted`;

export const FAIL_MANY = `
  select count(*) from (
    select slotwise.fail_many($1, $2, $3, $4) where slotwise._limit_transaction(lock_ms => 50)) as accepted`;

export const RELEASE_MANY = `
  select count(*) from (
    select slotwise.release_many($1, $2, $3, $4)
    where slotwise._limit_transaction(lock_ms => 50)) as accepted`;

export const LOG_LIMITS = `
  select assignment, slotwise._log_limit_of($1, assignment) from unnest($2::bigint[]) as assignment`;

/** Logs have a seq, and progress has none. One order for all workers keeps the members of two gangs from a deadlock. */
export const WRITE_RECORDS = `
  select assignment from (
    select * from unnest($2::bigint[], $3::text[], $4::bigint[], $5::bigint[]) as given (assignment, text, seq, dropped)
    where (select slotwise._limit_transaction(lock_ms => 100))
    order by assignment offset 0
  ) as write
  where not case
    when seq is null then slotwise.set_progress($1, assignment, text::jsonb)
    else slotwise.append_log($1, assignment, text, seq, dropped)
  end`;

// These run on the application's connections, whose type parsers would apply to all but text.

export const COMPLETE = "select slotwise.complete($1, $2, $3)::text as accepted";

export const CHECKPOINT = "select value::text as json from slotwise.checkpoints($1, $2)";

export const PARENT_RESULTS = `
  select parent::text, coalesce(result, 'null')::text as json from slotwise.parent_results($1)`;

/** Reads what `array_to_string` wrote. */
export function idsIn(list: string): string[] {
  return list === "" ? [] : list.split(",");
}
