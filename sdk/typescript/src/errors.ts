import type { StandardSchemaV1 } from "@standard-schema/spec";

/** The parent of every error that slotwise throws. */
export class SlotwiseError extends Error {
  /** The SQLSTATE, if the database refused the call. */
  readonly code: string | undefined;

  constructor(message: string, options: { code?: string | undefined; cause?: unknown } = {}) {
    super(message, "cause" in options ? { cause: options.cause } : {});
    this.name = new.target.name;
    this.code = options.code;
  }

  /** Whether the same call may succeed later. */
  get transient(): boolean {
    return false;
  }
}

/** The message names the argument, after `jobs[N]: ` in a list. Nothing was stored. */
export class InvalidArgumentError extends SlotwiseError {}

/** A payload does not fit its job's schema. The message names each field. */
export class InvalidPayloadError extends InvalidArgumentError {
  constructor(
    message: string,
    readonly issues: readonly StandardSchemaV1.Issue[],
  ) {
    super(message);
  }
}

/** A value or a list is too large. Nothing was stored. */
export class LimitExceededError extends SlotwiseError {}

/** There is no such job, batch, worker or daemon. */
export class NotFoundError extends SlotwiseError {}

/** The role lacks the access level. */
export class PermissionDeniedError extends SlotwiseError {}

/** The schema is missing, or older than this package. */
export class NotMigratedError extends SlotwiseError {}

/** The connection failed, so the call may or may not have committed. */
export class UnreachableError extends SlotwiseError {
  override get transient(): boolean {
    return true;
  }
}

// Read-only standby, idle time-out, rollback, resources, lock time-out, and operator intervention.
const PASSING_STATES = /^(25006|25P03|40|53|55P03|57)/;

/** Postgres refused the call for a reason of its own, such as a deadlock. */
export class DatabaseError extends SlotwiseError {
  override get transient(): boolean {
    // The message is how a standby that has yet to be promoted refuses to read an unlogged table.
    return PASSING_STATES.test(this.code ?? "") || this.message.endsWith("during recovery");
  }
}

/** The job that was waited for failed, was cancelled or expired. */
export class NotCompletedError extends SlotwiseError {
  constructor(
    readonly jobId: string,
    readonly state: string,
    /** The error of its last attempt, or why it had none. */
    readonly error: string | null,
  ) {
    super(`job ${jobId} ended as ${state}${error === null ? "" : `: ${error}`}`);
  }
}
