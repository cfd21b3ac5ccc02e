import { SlotwiseError } from "../../errors.js";
import type { Fields } from "../logger.js";
import type { Recording } from "../recorder/recording.js";
import type { Assignment } from "./assignment.js";

const GIVEN_BY_SQL = ["cancelled", "timed_out", "gang_broken", "preempted"] as const;

/** Why an attempt should stop. Later releases may add reasons. */
export type StopReason = (typeof GIVEN_BY_SQL)[number] | "shutting_down" | "evicted" | "unknown";

export function stopReasonOf(word: string | undefined): StopReason {
  return GIVEN_BY_SQL.find((reason) => reason === word) ?? "unknown";
}

/** The `reason` of a handler's signal. */
export class StoppedError extends SlotwiseError {
  readonly reason: StopReason;

  constructor(reason: StopReason) {
    super(`told to stop: ${reason}`);
    this.reason = reason;
  }
}

export interface Readiness {
  ready: boolean;
  address: string | undefined;
}

/** The worker's side of a running attempt. */
export class Attempt {
  readonly assignment: Assignment;
  readonly startedAt = performance.now();
  stopReason: StopReason | undefined;
  completedInTransaction = false;
  ended = false;
  recording: Recording | undefined;
  /** What the database last accepted, once the calls so far have ended. So a repetition cannot overtake a change. */
  readiness: Promise<Readiness | undefined> | undefined;
  abandonTimer: NodeJS.Timeout | undefined;
  /** Made on first use, since most short jobs never look at it. */
  #controller: AbortController | undefined;

  constructor(assignment: Assignment) {
    this.assignment = assignment;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  /** Names it in the worker's own log. */
  get fields(): Fields {
    const { jobId, kind, attempt } = this.assignment;
    return { job: jobId, kind, attempt };
  }

  stop(reason: StopReason): void {
    this.stopReason ??= reason;
    this.#controller ??= new AbortController();
    this.#controller.abort(new StoppedError(reason));
  }

  end(): void {
    this.ended = true;
    clearTimeout(this.abandonTimer);
  }
}
