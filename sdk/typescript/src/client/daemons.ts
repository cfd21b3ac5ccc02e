import { call, fetchRows, perform } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import { type Options, type Row, toArguments } from "../database/fields.js";
import { nullable, number, text, time, word } from "../database/types.js";
import { type Enqueuer, NEW_JOB, type NewJob } from "./enqueuer.js";

const { kind, payload, queue, requires, slots, resources } = NEW_JOB;
const DAEMON_JOB = { kind, payload, queue, requires, slots, resources };

const DAEMON_OPTIONS = {
  /** When its job starts again on a worker where it ended. The default is `always`. */
  restart: word<"always" | "on_failure" | "never">(),
};
export interface DaemonOptions extends Options<typeof DAEMON_OPTIONS>, CallOptions {}

export const DAEMON = {
  name: text,
  ...DAEMON_JOB,
  ...DAEMON_OPTIONS,
  wanted: number,
  running: number,
  failing: number,
  outdated: number,
  lastError: nullable(text),
  updatedAt: time,
};
export interface DaemonRow extends Row<typeof DAEMON> {}

/** Jobs that are kept running on every worker that matches them. */
export class Daemons {
  readonly #database: Database;
  readonly #enqueuer: Enqueuer;

  /** @internal */
  constructor(database: Database, enqueuer: Enqueuer) {
    this.#database = database;
    this.#enqueuer = enqueuer;
  }

  list(): Promise<DaemonRow[]> {
    return fetchRows(this.#database, DAEMON, "daemons", { rest: "order by name" });
  }

  /** Creates a daemon, or replaces it worker by worker. Its job may set `queue`, `requires`, `slots` and `resources`. */
  async put(name: string, job: NewJob, { connection, ...options }: DaemonOptions = {}): Promise<void> {
    const definition = toArguments(DAEMON_JOB, await this.#enqueuer.prepare(job));
    const given = { name, ...definition, ...toArguments(DAEMON_OPTIONS, options) };
    await perform(this.#database, call("put_daemon", given), { connection });
  }

  /** Stops it on every worker, and removes it. */
  stop(name: string, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("stop_daemon", { name }), options);
  }
}
