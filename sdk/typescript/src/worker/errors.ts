import type { Duration, JobId } from "../database/types.js";
import { SlotwiseError } from "../errors.js";

/** The attempt no longer holds its job, so nothing was stored. Another attempt may be running. */
export class AssignmentLostError extends SlotwiseError {
  constructor(readonly jobId: JobId) {
    super(`this attempt no longer holds job ${jobId}`);
  }
}

/** Another worker has registered under this one's name. */
export class ReplacedError extends SlotwiseError {
  constructor(readonly worker: string) {
    super(`worker "${worker}" was replaced: another has registered under its name`);
  }
}

/** What `context.snooze` and `context.backpressure` throw. It is no failure, so middleware should let it pass. */
export class HandBackError extends SlotwiseError {
  /** Backpressure has no delay. */
  constructor(readonly delay?: Duration) {
    super(delay === undefined ? "handed back for backpressure" : "snoozed");
  }
}

/** Fails a job for good. `context.giveUp` throws it. */
export class GiveUpError extends SlotwiseError {
  constructor(reason: unknown) {
    super(reason instanceof Error ? reason.message : String(reason), { cause: reason });
  }
}
