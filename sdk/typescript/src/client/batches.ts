import { call, fetchRows, fetchValue } from "../database/calls.js";
import type { CallOptions, Database, QueryOptions } from "../database/database.js";
import type { Row } from "../database/fields.js";
import { id, json, nullable, number, text, time, word } from "../database/types.js";
import type { BatchResult } from "../worker/context/context.js";
import { Poller, type WaitOptions } from "./polling.js";
import type { JobState } from "./rows.js";

export const BATCH = {
  name: text,
  total: number,
  waiting: number,
  running: number,
  completed: number,
  failed: number,
  cancelled: number,
  expired: number,
  createdAt: time,
  /** Null while a job is unfinished. */
  finishedAt: nullable(time),
};
export interface BatchRow extends Row<typeof BATCH> {}

const BATCH_RESULT = { jobId: id, state: word<JobState>(), result: json(), error: nullable(text) };

const PAGE_JOBS = 1000;

/** Named sets of jobs. A job joins one with the option `batch`. */
export class Batches {
  readonly #database: Database;

  /** @internal */
  constructor(database: Database) {
    this.#database = database;
  }

  list(): Promise<BatchRow[]> {
    return fetchRows(this.#database, BATCH, "batches", { rest: "order by name" });
  }

  /** Throws `NotFoundError` if it has no jobs. */
  read(name: string, options?: CallOptions): Promise<BatchRow> {
    return this.#read(name, options);
  }

  /** Its counts once none of its jobs is unfinished, however they ended. It outlasts outages. */
  async wait(name: string, options: WaitOptions = {}): Promise<BatchRow> {
    for (const poller = new Poller(options); ; await poller.pause()) {
      const batch = await poller.read((limits) => this.#read(name, limits));
      if (batch.finishedAt) return batch;
    }
  }

  /** Each of its jobs, finished or not, by id. */
  async *results<Result = unknown>(name: string, options?: CallOptions): AsyncIterable<BatchResult<Result>> {
    for (let after: string | undefined = "0"; after !== undefined; ) {
      const next = call("batch_results", { batch: name, after, max_count: String(PAGE_JOBS) });
      const page = await fetchRows(this.#database, BATCH_RESULT, next, { ...options, rest: "order by job_id" });
      yield* page as BatchResult<Result>[];
      after = page[PAGE_JOBS - 1]?.jobId;
    }
  }

  /** Returns how many jobs it cancelled or told to stop. */
  cancel(name: string, options?: CallOptions): Promise<number> {
    return fetchValue(this.#database, call("cancel_batch", { name }), options);
  }

  async #read(name: string, options?: QueryOptions): Promise<BatchRow> {
    const [batch] = await fetchRows(this.#database, BATCH, call("batch", { name }), options);
    return batch as BatchRow;
  }
}
