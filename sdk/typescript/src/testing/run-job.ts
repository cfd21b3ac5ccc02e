import type { App } from "../app.js";
import type { Duration, JobId } from "../database/types.js";
import type { Job } from "../job.js";
import { parseJson, type Stored, stringifyJson } from "../json.js";
import { Attempt, type StopReason } from "../worker/attempts/attempt.js";
import { type Outcome, outcomeOfThrown, resultText } from "../worker/attempts/outcome.js";
import { callHandler } from "../worker/attempts/run-attempt.js";
import type { BatchResult, Context, Labels, Peer } from "../worker/context/context.js";
import type { Host } from "../worker/context/host.js";
import { GiveUpError, HandBackError } from "../worker/errors.js";

type Facts = "id" | "queue" | "attempt" | "attemptsLeft" | "worker" | "metadata" | "deadline" | "member";
type Holdings = "devices" | "shares";

/** What the handler finds in its context. */
export interface RunJobOptions
  extends Partial<Pick<Context, Facts | Holdings | "batch" | "afterBatch" | "shutdownSignal">> {
  /** Runs the handler inside this app's middleware. */
  app?: App;
  peers?: Partial<Peer>[];
  parentResults?: Record<JobId, unknown>;
  /** The jobs of each batch, by its name. */
  batches?: Record<string, BatchResult[]>;
  /** What earlier attempts saved, such as the `checkpoints` of an earlier run. */
  checkpoints?: Record<string, unknown>;
  /** Stops the attempt when it aborts. */
  signal?: AbortSignal;
  /** The reason for that, by default `cancelled`. Without `signal`, the attempt is stopped from its start. */
  stopReason?: StopReason;
}

/** How an attempt ended, and what it recorded. */
export interface JobRun<Result = unknown> {
  outcome: Outcome["type"];
  /** As it would be stored, if it completed. */
  result?: Stored<Result>;
  /** What it threw or gave up with. */
  error?: unknown;
  /** For how long it snoozed. */
  delay?: Duration;
  log: string;
  progress?: unknown;
  checkpoints: Record<string, unknown>;
  labels?: Labels;
  /** What it last said with `setReady`. */
  ready?: boolean;
  address?: string;
}

/** Runs a job's handler once, with no database. The payload and the result pass through JSON, as with a worker. */
export async function runJob<Input, Result, Payload>(
  job: Job<Input, Result, Payload>,
  payload: Input,
  options: RunJobOptions = {},
): Promise<JobRun<Result>> {
  const { app, signal, stopReason } = options;
  const attempt = attemptOf(job.kind, payload, options);
  const host = new StandIn(options);
  const stop = () => attempt.stop(stopReason ?? "cancelled");
  if (signal ? signal.aborted : stopReason) stop();
  signal?.addEventListener("abort", stop);

  let returned: unknown;
  try {
    returned = await callHandler(job as Job, app?.hooks.aroundRun ?? [], attempt, host);
  } catch (thrown) {
    const { type: outcome } = outcomeOfThrown(thrown);
    if (thrown instanceof HandBackError) return { outcome, delay: thrown.delay, ...host.recorded() };
    return { outcome, error: thrown instanceof GiveUpError ? thrown.cause : thrown, ...host.recorded() };
  } finally {
    signal?.removeEventListener("abort", stop);
  }
  try {
    const result = parseJson(host.completedWith ?? resultText(returned) ?? "null") as Stored<Result>;
    return { outcome: "completed", result, ...host.recorded() };
  } catch (error) {
    return { outcome: "gave_up", error, ...host.recorded() };
  }
}

function attemptOf(kind: string, payload: unknown, options: RunJobOptions): Attempt {
  const { id = "1", queue = "default", attempt = 1, attemptsLeft = 0, deadline, member, devices, peers } = options;
  return new Attempt({
    id,
    jobId: id,
    attempt,
    attemptsLeft,
    queue,
    kind,
    payload: stringifyJson(payload === undefined ? {} : payload, "payload"),
    metadata: stringifyJson(options.metadata, "metadata"),
    deadline,
    devices: JSON.stringify(devices ?? {}),
    shares: JSON.stringify(options.shares ?? {}),
    member,
    peers: JSON.stringify(peers ?? []),
    batch: options.batch,
    afterBatch: options.afterBatch,
    bytes: 0,
    arrivedAt: performance.now(),
  });
}

/** Takes the place of the worker and the database. */
class StandIn implements Host {
  readonly name: string;
  readonly shutdown: AbortSignal;
  completedWith: string | undefined;
  readonly #options: RunJobOptions;
  readonly #checkpoints: Map<string, string>;
  readonly #recorded: Pick<JobRun, "log" | "progress" | "labels" | "ready" | "address"> = { log: "" };

  constructor(options: RunJobOptions) {
    this.name = options.worker ?? "test";
    this.shutdown = options.shutdownSignal ?? new AbortController().signal;
    this.#options = options;
    this.#checkpoints = new Map(asJson(options.checkpoints));
  }

  recorded() {
    const checkpoints = Object.fromEntries([...this.#checkpoints].map(([name, json]) => [name, parseJson(json)]));
    return { ...this.#recorded, checkpoints };
  }

  pollStops(): void {
    // A test's signal stops the attempt at once.
  }

  log(_: Attempt, text: string): void {
    this.#recorded.log += text;
  }

  setProgress(_: Attempt, json: string): void {
    this.#recorded.progress = parseJson(json);
  }

  async checkpoint(_: Attempt, name: string) {
    return this.#checkpoints.get(name);
  }

  async saveCheckpoint(attempt: Attempt, name: string, json: string) {
    if (isHeld(attempt)) this.#checkpoints.set(name, json);
    return isHeld(attempt);
  }

  async complete(attempt: Attempt, json: string | null) {
    if (isHeld(attempt)) this.completedWith = json ?? "null";
    return isHeld(attempt);
  }

  async parentResults() {
    return asJson(this.#options.parentResults).map(([parent, json]) => ({ parent, json }));
  }

  async batchResults(batch: string, after: JobId | undefined) {
    return after === undefined ? (this.#options.batches?.[batch] ?? []) : [];
  }

  async setLabels(json: string) {
    this.#recorded.labels = JSON.parse(json);
  }

  async setReady(attempt: Attempt, ready: boolean, address: string | undefined) {
    if (isHeld(attempt)) Object.assign(this.#recorded, { ready }, address === undefined ? {} : { address });
    return isHeld(attempt);
  }
}

function isHeld(attempt: Attempt): boolean {
  return attempt.stopReason !== "evicted";
}

function asJson(values: Record<string, unknown> = {}): [string, string][] {
  return Object.entries(values).map(([key, value]) => [key, stringifyJson(value, key)]);
}
