import { format } from "node:util";
import { duration } from "../../database/types.js";
import { InvalidArgumentError } from "../../errors.js";
import { parseJson, type Stored, stringifyJson } from "../../json.js";
import type { Attempt } from "../attempts/attempt.js";
import { jsonWithin, MAX_VALUE_BYTES, resultText } from "../attempts/outcome.js";
import { AssignmentLostError, GiveUpError, HandBackError } from "../errors.js";
import type { BatchResult, Context } from "./context.js";
import type { Host } from "./host.js";

const MAX_PROGRESS_BYTES = 8 << 10;

/** Its functions are properties so that they can be destructured, and its JSON is parsed only when it is read. */
export class AttemptContext implements Context {
  readonly id;
  readonly kind;
  readonly queue;
  readonly attempt;
  readonly attemptsLeft;
  readonly worker;
  readonly deadline;
  readonly member;
  readonly batch;
  readonly afterBatch;
  readonly #attempt: Attempt;
  readonly #host: Host;

  constructor(attempt: Attempt, host: Host) {
    const { assignment } = attempt;
    this.id = assignment.jobId;
    this.kind = assignment.kind;
    this.queue = assignment.queue;
    this.attempt = assignment.attempt;
    this.attemptsLeft = assignment.attemptsLeft;
    this.worker = host.name;
    this.deadline = assignment.deadline;
    this.member = assignment.member;
    this.batch = assignment.batch;
    this.afterBatch = assignment.afterBatch;
    this.#attempt = attempt;
    this.#host = host;
  }

  get metadata() {
    return parseJson(this.#attempt.assignment.metadata ?? "null");
  }

  get devices(): Context["devices"] {
    return JSON.parse(this.#attempt.assignment.devices ?? "{}");
  }

  get shares(): Context["shares"] {
    return JSON.parse(this.#attempt.assignment.shares ?? "{}");
  }

  get peers(): Context["peers"] {
    const peers: object[] = JSON.parse(this.#attempt.assignment.peers ?? "[]");
    return peers.map((peer) => ({ worker: "", address: null, host: null, port: null, ...peer }));
  }

  get signal() {
    return this.#attempt.signal;
  }

  get stopReason() {
    if (!this.#attempt.ended && !this.#attempt.stopReason) this.#host.pollStops();
    return this.#attempt.stopReason;
  }

  get shutdownSignal() {
    return this.#host.shutdown;
  }

  log: Context["log"] = (...values) => {
    const line = format(...values);
    this.#host.log(this.#attempt, line.endsWith("\n") ? line : `${line}\n`);
  };

  setProgress: Context["setProgress"] = (value) => {
    this.#host.setProgress(this.#attempt, jsonWithin(MAX_PROGRESS_BYTES, value, "progress"));
  };

  checkpoint = async <Value>(name: string) => {
    const json = await this.#host.checkpoint(this.#attempt, checkedName(name));
    return json === undefined ? undefined : (parseJson(json) as Value);
  };

  saveCheckpoint: Context["saveCheckpoint"] = async (name, value, { connection } = {}) => {
    const json = checkpointText(name, value);
    this.#checkHeld(await this.#host.saveCheckpoint(this.#attempt, name, json, connection));
  };

  // The first attempt gets the value back from JSON too, so that a retry sees no other.
  step = async <Value>(name: string, work: () => Value | Promise<Value>) => {
    let json = await this.#host.checkpoint(this.#attempt, checkedName(name));
    if (json === undefined) {
      json = checkpointText(name, await work());
      this.#checkHeld(await this.#host.saveCheckpoint(this.#attempt, name, json));
    }
    return parseJson(json) as Stored<Value>;
  };

  parentResults = async <Result>() => {
    const parents = await this.#host.parentResults(this.#attempt);
    return new Map(parents.map(({ parent, json }) => [parent, parseJson(json) as Result]));
  };

  batchResults = <Result>(batch = this.afterBatch) => {
    if (batch === undefined) throw new InvalidArgumentError("batch: this job waited for no batch, so name one");
    return jobsOfBatch(this.#host, batch) as AsyncIterable<BatchResult<Result>>;
  };

  completeIn: Context["completeIn"] = async (transaction, result) => {
    this.#checkHeld(await this.#host.complete(this.#attempt, resultText(result), transaction));
    return result as NonNullable<typeof result>;
  };

  setLabels: Context["setLabels"] = async (labels) => this.#host.setLabels(stringifyJson(labels, "labels"));

  setReady: Context["setReady"] = async (ready = true, { address } = {}) => {
    if (typeof ready !== "boolean") {
      throw new InvalidArgumentError("ready: must be a boolean; give an address as in setReady(true, { address })");
    }
    if (address !== undefined && typeof address !== "string") {
      throw new InvalidArgumentError('address: must be a string such as "10.0.0.7:8000" or ":8000"');
    }
    this.#checkHeld(await this.#host.setReady(this.#attempt, ready, address));
  };

  snooze: Context["snooze"] = (delay) => {
    if (typeof duration.encode(delay, "delay") !== "string") {
      throw new InvalidArgumentError('delay: must be milliseconds, or an interval such as "5 minutes"');
    }
    throw new HandBackError(delay);
  };

  backpressure(): never {
    throw new HandBackError();
  }

  giveUp(reason: unknown): never {
    throw new GiveUpError(reason);
  }

  #checkHeld(accepted: boolean): void {
    if (!accepted) throw new AssignmentLostError(this.id);
  }
}

/** SQL would read a missing name as "every checkpoint". */
function checkedName(name: string): string {
  if (typeof name !== "string") throw new InvalidArgumentError("name: a checkpoint's name must be a string");
  return name;
}

function checkpointText(name: string, value: unknown): string {
  return jsonWithin(MAX_VALUE_BYTES, value, `checkpoint "${name}"`);
}

async function* jobsOfBatch(host: Host, batch: string): AsyncIterable<BatchResult> {
  let page = await host.batchResults(batch, undefined);
  while (page.length > 0) {
    yield* page;
    page = await host.batchResults(batch, page.at(-1)?.jobId);
  }
}
