import { setMaxListeners } from "node:events";
import type { App } from "../../app.js";
import { call, fetchRows, fetchValue, perform } from "../../database/calls.js";
import { type Connection, queryOn } from "../../database/connection.js";
import type { Database, QueryOptions } from "../../database/database.js";
import { id, type JobId, json, nullable, text } from "../../database/types.js";
import { SlotwiseError } from "../../errors.js";
import type { Attempt, Readiness } from "../attempts/attempt.js";
import type { Heartbeat } from "../heartbeat/heartbeat.js";
import { CHECKPOINT, COMPLETE, PARENT_RESULTS } from "../link/statements.js";
import type { Logger } from "../logger.js";
import { type Recorder, WITHHOLD_FOR_MS } from "../recorder/recorder.js";
import { Recording } from "../recorder/recording.js";
import type { Settings } from "../settings.js";
import { Backoff, resolvesWithin } from "../timing.js";
import type { Host } from "./host.js";

/** Long enough for a restart or a failover, which should not cost a long job its attempt. */
const OUTWAIT_OUTAGE_FOR_MS = 60_000;
const LONGEST_PAUSE_MS = 1000;
const TIME_LIMIT_MS = OUTWAIT_OUTAGE_FOR_MS / 2;

const BATCH_RESULT = { jobId: id, state: text, result: json(), error: nullable(text) };

/** Serves the contexts of one life. What a handler waits for goes through the app's pool. */
export class DatabaseHost implements Host {
  readonly name: string;
  readonly shutdown: AbortSignal;
  readonly #worker: string;
  readonly #database: Database;
  readonly #logger: Logger;
  readonly #recorder: Recorder;
  readonly #heartbeat: Heartbeat;
  #nextReconnect = controllerForManyCalls();

  constructor(worker: string, app: App, settings: Settings, recorder: Recorder, heartbeat: Heartbeat) {
    this.name = settings.name;
    this.shutdown = settings.shutdown;
    this.#worker = worker;
    this.#database = app.database;
    this.#logger = settings.logger;
    this.#recorder = recorder;
    this.#heartbeat = heartbeat;
  }

  /** Gives up the pool's connections. The calls that wait on one are repeated on a new one. */
  reconnect(): void {
    this.#database.dropIdleConnections();
    this.#nextReconnect.abort();
    this.#nextReconnect = controllerForManyCalls();
  }

  get #limits(): QueryOptions {
    return { timeLimit: TIME_LIMIT_MS, cutOn: this.#nextReconnect.signal };
  }

  pollStops(): void {
    this.#heartbeat.poll();
  }

  log(attempt: Attempt, line: string): void {
    const recording = recordingOf(attempt);
    if (recording) this.#recorder.log(recording, line);
  }

  setProgress(attempt: Attempt, progress: string): void {
    const recording = recordingOf(attempt);
    if (recording) this.#recorder.setProgress(recording, progress);
  }

  async checkpoint({ assignment }: Attempt, name: string): Promise<string | undefined> {
    const read = () => this.#database.query<{ json: string }>(CHECKPOINT, [assignment.jobId, name], this.#limits);
    return (await this.#outwaitOutage("read a checkpoint", read))[0]?.json;
  }

  saveCheckpoint({ assignment }: Attempt, name: string, value: string, connection?: Connection): Promise<boolean> {
    const saving = call("save_checkpoint", { worker: this.#worker, assignment: assignment.id, name, value });
    const save = () => fetchValue<boolean>(this.#database, saving, { ...this.#limits, connection });
    return connection ? save() : this.#outwaitOutage("save a checkpoint", save);
  }

  async complete(attempt: Attempt, result: string | null, transaction: Connection): Promise<boolean> {
    const flushed = attempt.recording && this.#recorder.flush(attempt.recording);
    if (flushed) await resolvesWithin(WITHHOLD_FOR_MS, flushed);
    attempt.completedInTransaction = true;
    const values = [this.#worker, attempt.assignment.id, result];
    return (await queryOn<{ accepted: string }>(transaction, COMPLETE, values))[0]?.accepted === "true";
  }

  parentResults({ assignment }: Attempt): Promise<{ parent: JobId; json: string }[]> {
    return this.#outwaitOutage("read results", () =>
      this.#database.query(PARENT_RESULTS, [assignment.jobId], this.#limits),
    );
  }

  batchResults(batch: string, after: JobId = "0") {
    const page = call("batch_results", { batch, after });
    return this.#outwaitOutage("read results", () => fetchRows(this.#database, BATCH_RESULT, page, this.#limits));
  }

  setLabels(labels: string): Promise<void> {
    const setting = call("set_labels", { worker: this.#worker, labels });
    return this.#outwaitOutage("set labels", () => perform(this.#database, setting, this.#limits));
  }

  async setReady(attempt: Attempt, ready: boolean, address: string | undefined): Promise<boolean> {
    return this.#changeReadiness(attempt, (last) => ({ ready, address: address ?? last?.address }));
  }

  /** A failover to a standby that was behind may have lost it. */
  repeatReadiness(attempt: Attempt): void {
    if (!attempt.readiness) return;
    this.#changeReadiness(attempt, (last) => last).catch((error) =>
      this.#logger.warn("cannot repeat whether a copy is ready", { ...attempt.fields, error: String(error) }),
    );
  }

  async #changeReadiness(attempt: Attempt, change: (last?: Readiness) => Readiness | undefined): Promise<boolean> {
    const earlier = attempt.readiness;
    const store = async () => {
      const said = change(await earlier);
      if (!said) return { said, isHeld: true };
      const given = { ready: String(said.ready), address: said.address ?? null };
      const setting = call("set_ready", { worker: this.#worker, assignment: attempt.assignment.id, ...given });
      const set = () => fetchValue<boolean>(this.#database, setting, this.#limits);
      return { said, isHeld: await this.#outwaitOutage("say whether a copy is ready", set) };
    };
    const storing = store();
    attempt.readiness = storing.then(
      ({ said }) => said,
      () => earlier,
    );
    return (await storing).isHeld;
  }

  async #outwaitOutage<T>(purpose: string, action: () => Promise<T>): Promise<T> {
    const backoff = new Backoff(purpose, this.#logger);
    for (const deadline = performance.now() + OUTWAIT_OUTAGE_FOR_MS; ; ) {
      try {
        return await action();
      } catch (error) {
        if (!(error instanceof SlotwiseError && error.transient) || performance.now() > deadline) throw error;
        await backoff.failed(error, LONGEST_PAUSE_MS);
      }
    }
  }
}

/** Made on first use. There is none once nothing more can be stored. */
function recordingOf(attempt: Attempt): Recording | undefined {
  if (attempt.ended) return undefined;
  attempt.recording ??= new Recording(attempt.assignment.id);
  return attempt.recording.refused ? undefined : attempt.recording;
}

/** Node warns of a leak when a signal has more than ten listeners. */
function controllerForManyCalls(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
