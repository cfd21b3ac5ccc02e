import { call, fetchRows, fetchValue } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import { type Options, toArguments, toObject } from "../database/fields.js";
import { id, idOf, type JobRef, number, text, time, word } from "../database/types.js";
import { InvalidArgumentError } from "../errors.js";
import { stringifyJson } from "../json.js";
import { JOB_CHANGES, type JobChanges, RESET, withReset } from "./changes.js";
import { JobHandle } from "./handle.js";
import { DEMAND, type DemandRow, JOB, type JobRow, type JobState } from "./rows.js";

export const FILTER = {
  queue: text,
  kind: text,
  state: word<JobState>(),
  tenant: text,
  /** Those that run on the worker of this name, or ended there. */
  worker: text,
  batch: text,
  finishedAfter: time,
  finishedBefore: time,
  /** Those with a lower id, for the next page. */
  before: id,
  /** The newest so many. `find` gives 50 by default, and the others have no limit. */
  maxCount: number,
};

/** Chooses the jobs that match all that is given, so `{}` chooses every job. */
export interface JobFilter extends Options<typeof FILTER> {}

/** Stored jobs: one by its id, or many by a filter. */
export class Jobs {
  readonly #database: Database;

  /** @internal */
  constructor(database: Database) {
    this.#database = database;
  }

  /** A handle for an id. It does not ask the database. */
  byId<Result = unknown>(job: JobRef): JobHandle<Result> {
    return new JobHandle(this.#database, idOf(job));
  }

  /** The newest that match, newest first. */
  async find(filter: JobFilter = {}, options?: CallOptions): Promise<JobRow[]> {
    const found = call("find_jobs", toArguments(FILTER, filter));
    return fetchRows(this.#database, JOB, found, { ...options, rest: "order by id desc" });
  }

  /** Returns how many it cancelled or told to stop. */
  async cancel(filter: JobFilter, options?: CallOptions): Promise<number> {
    return fetchValue(this.#database, call("cancel_jobs", narrowing(filter)), options);
  }

  /** Returns how many it queued again. */
  async retry(filter: JobFilter, options?: CallOptions): Promise<number> {
    return fetchValue(this.#database, call("retry_jobs", narrowing(filter)), options);
  }

  /** Returns how many waiting jobs it changed. */
  async update(filter: JobFilter, changes: JobChanges, options?: CallOptions): Promise<number> {
    const encoded = stringifyJson(toObject({ ...JOB_CHANGES, ...RESET }, withReset(changes)), "changes");
    return fetchValue(this.#database, call("update_jobs", { ...narrowing(filter), changes: encoded }), options);
  }

  /** The queued jobs, grouped by what they need and why they wait. */
  demand(): Promise<DemandRow[]> {
    return fetchRows(this.#database, DEMAND, "demand", { rest: "order by waiting desc, queue, kind, example_job" });
  }
}

/** `{ tenant: user.tenant }` must not reach every tenant's jobs when the value is missing. */
function narrowing(filter: JobFilter) {
  for (const [name, value] of Object.entries(filter)) {
    if (value === undefined || value === null) {
      throw new InvalidArgumentError(`${name}: is ${value}; leave it out to change the jobs of any ${name}`);
    }
  }
  return toArguments(FILTER, filter);
}
