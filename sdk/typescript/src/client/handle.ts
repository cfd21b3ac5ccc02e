import { call, fetchRows, fetchValue } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import { toArguments } from "../database/fields.js";
import { type JobId, json, text } from "../database/types.js";
import { JOB_CHANGES, type JobChanges, RESET, withReset } from "./changes.js";
import { type LogChunk, type LogOptions, readLog } from "./logs.js";
import { noSuchJob, waitForResult } from "./outcome.js";
import type { WaitOptions } from "./polling.js";
import { ATTEMPT, type AttemptRow, EXPLANATION, type Explanation, JOB, type JobRow } from "./rows.js";

/** One stored job. It holds nothing but the id, so each method asks the database. */
export class JobHandle<Result = unknown> {
  readonly id: JobId;
  readonly #database: Database;

  /** @internal */
  constructor(database: Database, id: JobId) {
    this.id = id;
    this.#database = database;
  }

  /** The job's result, after any retries and outages. Throws `NotCompletedError` if it ends otherwise. */
  async wait(options: WaitOptions = {}): Promise<Result> {
    return (await waitForResult(this.#database, this.id, options)) as Result;
  }

  /** The job's log so far, or with `follow` until it ends. */
  logs(options: LogOptions = {}): AsyncIterable<LogChunk> {
    return readLog(this.#database, this.id, options);
  }

  /** Its state, progress, options and the rest. */
  async read(options?: CallOptions): Promise<JobRow> {
    const [job] = await fetchRows(this.#database, JOB, this.#call("job"), options);
    if (!job?.id) throw noSuchJob(this.id);
    return job;
  }

  attempts(): Promise<AttemptRow[]> {
    const rest = "where job_id = $1 order by attempt, member, assignment";
    return fetchRows(this.#database, ATTEMPT, "attempts", { rest, values: [this.id] });
  }

  /** The values that it has saved, by name. */
  async checkpoints(): Promise<Record<string, unknown>> {
    const saved = await fetchRows(this.#database, { name: text, value: json() }, this.#call("checkpoints"));
    return Object.fromEntries(saved.map(({ name, value }) => [name, value]));
  }

  /** Why it waits, and what would start it. */
  async explain(): Promise<Explanation> {
    const [explanation] = await fetchRows(this.#database, EXPLANATION, this.#call("explain"));
    if (!explanation) throw noSuchJob(this.id);
    return explanation;
  }

  /** Cancels it if it waits, and tells it to stop if it runs. False if it has finished. */
  cancel(options?: CallOptions): Promise<boolean> {
    return fetchValue(this.#database, this.#call("cancel"), options);
  }

  /** Queues it again if it failed, was cancelled or expired. If that is false, `explainRetry` says why. */
  retry(options?: CallOptions): Promise<boolean> {
    return fetchValue(this.#database, this.#call("retry"), options);
  }

  explainRetry(): Promise<string | null> {
    return fetchValue(this.#database, this.#call("explain_retry"));
  }

  /** Changes its options. False if it runs or has finished. */
  async update(changes: JobChanges, options?: CallOptions): Promise<boolean> {
    const given = toArguments({ ...JOB_CHANGES, ...RESET }, withReset(changes));
    return fetchValue(this.#database, call("update_job", { job_id: this.id, ...given }), options);
  }

  #call(name: string) {
    return call(name, { job_id: this.id });
  }
}
