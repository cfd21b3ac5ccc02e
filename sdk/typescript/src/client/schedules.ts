import { call, fetchRows, fetchValue, perform } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import { type Options, type Row, toArguments, toObject } from "../database/fields.js";
import { id, json, nullable, text, time } from "../database/types.js";
import { stringifyJson } from "../json.js";
import { type Enqueuer, NEW_JOB, type NewJob } from "./enqueuer.js";

export const SCHEDULE = {
  name: text,
  cron: text,
  timezone: text,
  /** With the keys that it has in SQL. */
  job: json<Record<string, unknown>>(),
  nextRunAt: nullable(time),
  lastRunAt: nullable(time),
  lastJobId: nullable(id),
  error: nullable(text),
};
export interface ScheduleRow extends Row<typeof SCHEDULE> {}

const SCHEDULE_OPTIONS = {
  /** The IANA zone in which the expression is read. The default is UTC. */
  timezone: text,
};
export interface ScheduleOptions extends Options<typeof SCHEDULE_OPTIONS>, CallOptions {}

/** Jobs that are enqueued at every firing of a cron expression. */
export class Schedules {
  readonly #database: Database;
  readonly #enqueuer: Enqueuer;

  /** @internal */
  constructor(database: Database, enqueuer: Enqueuer) {
    this.#database = database;
    this.#enqueuer = enqueuer;
  }

  list(): Promise<ScheduleRow[]> {
    return fetchRows(this.#database, SCHEDULE, "schedules", { rest: "order by name" });
  }

  /** Creates a schedule, or replaces the one of this name. */
  async put(name: string, cron: string, job: NewJob, { connection, ...options }: ScheduleOptions = {}): Promise<void> {
    const encoded = stringifyJson(toObject(NEW_JOB, await this.#enqueuer.prepare(job)), "job");
    const given = { name, cron, job: encoded, ...toArguments(SCHEDULE_OPTIONS, options) };
    await perform(this.#database, call("put_schedule", given), { connection });
  }

  /** Leaves the jobs that it has enqueued. False if there was none of this name. */
  drop(name: string, options?: CallOptions): Promise<boolean> {
    return fetchValue(this.#database, call("drop_schedule", { name }), options);
  }
}
