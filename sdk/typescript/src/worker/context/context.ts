import type { Connection } from "../../database/connection.js";
import type { CallOptions } from "../../database/database.js";
import type { Duration, JobId } from "../../database/types.js";
import type { Stored } from "../../json.js";
import type { StopReason } from "../attempts/attempt.js";

export type Labels = Record<string, string | number | boolean>;

/** Where one member of a gang runs. */
export interface Peer {
  /** The name of the member's worker. */
  worker: string;
  /** The address that the worker registered. */
  address: string | null;
  /** The host of that address, or else the name of the worker's machine. */
  host: string | null;
  /** A port for member 0 to listen on, which no other gang there has. It is the same for every member. */
  port: number | null;
}

/** One job of a batch. */
export interface BatchResult<Result = unknown> {
  jobId: JobId;
  state: string;
  result: Result | null;
  error: string | null;
}

/** What a handler knows of its attempt, and what it can do about it. Its functions may be destructured. */
export interface Context {
  /** The job's id, the same in every attempt. */
  readonly id: JobId;
  readonly kind: string;
  readonly queue: string;
  /** The number of this attempt, from 1. The members of a gang share it. */
  readonly attempt: number;
  /** How many more attempts the job gets if this one fails. */
  readonly attemptsLeft: number;
  /** The name of the worker that runs this attempt. */
  readonly worker: string;
  /** The job's metadata, or null. */
  readonly metadata: unknown;
  /** When the job's `timeout` runs out, by this machine's clock. */
  readonly deadline: Date | undefined;
  /** The units that this attempt holds, such as `{ gpu: ["0", "1"] }`. */
  readonly devices: Readonly<Record<string, readonly string[]>>;
  /** The fraction of its unit that it holds, such as `{ gpu: 0.25 }`, unless it asked for whole units. Not enforced. */
  readonly shares: Readonly<Record<string, number>>;
  /** Which member of its gang this is, from 0. */
  readonly member: number | undefined;
  /** Where each member of the gang runs, by member and with this one among them. Empty outside a gang. */
  readonly peers: readonly Peer[];
  /** The job's batch. A job that is enqueued into it before this one ends holds back the batch's waiters too. */
  readonly batch: string | undefined;
  /** The batch that the job waited for. */
  readonly afterBatch: string | undefined;

  /** Aborts with a `StoppedError` when the attempt should stop. Throw then, since a return still completes the job. */
  readonly signal: AbortSignal;
  /** Why the attempt should stop. Unlike `signal`, it is up to date also in a loop that never awaits. */
  readonly stopReason: StopReason | undefined;
  /** Aborts when the worker begins to shut down, a grace period before `signal`. */
  readonly shutdownSignal: AbortSignal;

  /** Adds a line to the job's log, formatted as by `console.log`. It never waits for the database. */
  log(...values: unknown[]): void;
  /** Replaces the job's progress with at most 8 KiB of JSON. The latest value wins, so a tight loop may call it. */
  setProgress(value: unknown): void;

  /** The value that this attempt or an earlier one last saved under `name`. */
  checkpoint<Value = unknown>(name: string): Promise<Value | undefined>;
  /** Replaces a checkpoint. With `connection`, it commits with that transaction. Throws `AssignmentLostError`. */
  saveCheckpoint(name: string, value: unknown, options?: CallOptions): Promise<void>;
  /** Runs `work` and saves its value as a checkpoint, unless that exists. Either way it returns the value as stored. */
  step<Value>(name: string, work: () => Value | Promise<Value>): Promise<Stored<Value>>;

  /** The results of the jobs that this one depends on, by id. */
  parentResults<Result = unknown>(): Promise<Map<JobId, Result>>;
  /** Every job of a batch, by default of `afterBatch`, finished or not, by id. It reads a page at a time. */
  batchResults<Result = unknown>(batch?: string): AsyncIterable<BatchResult<Result>>;

  /**
   * Completes the job in the handler's own transaction, so that its writes commit exactly once, and returns `result`.
   * Throws `AssignmentLostError`: roll back then. If the transaction does not commit, the attempt fails.
   */
  completeIn<Result = undefined>(transaction: Connection, result?: Result): Promise<Result>;
  /** Throws, to run the job again after `delay` with no attempt used up. */
  snooze(delay: Duration): never;
  /** Throws, to hand the job back. The worker gets no more until it finishes another or 5 seconds pass. */
  backpressure(): never;
  /** Throws, to fail the job for good. */
  giveUp(reason: unknown): never;

  /** Replaces the worker's labels until it registers again, as a daemon may once it has loaded a model. */
  setLabels(labels: Labels): Promise<void>;
  /**
   * Says whether this copy of a daemon is up, by default that it is, and resolves once `endpoints` shows that. An
   * `address` that is only a port, such as ":8000", gets the worker's host. Without one, the last one stands.
   * Throws `AssignmentLostError`.
   */
  setReady(ready?: boolean, options?: { address?: string }): Promise<void>;
}
