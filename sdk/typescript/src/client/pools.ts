import { call, fetchRows, perform } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import { type Row, toArguments } from "../database/fields.js";
import { duration, json, number, text, word } from "../database/types.js";
import { type Changes, RESET, withReset } from "./changes.js";
import type { Amounts } from "./workers.js";

export const POOL_SETTINGS = {
  /** The silence after which a worker gets no work. */
  unhealthyAfter: duration,
  /** The silence after which a worker loses its jobs. */
  evictAfter: duration,
  /** How long a worker may leave a stop unreported. */
  stopTimeout: duration,
  /** The wait after which room is kept for a large job. */
  reserveAfter: duration,
  /** The share of a resource in use that makes a worker busy. */
  busyAbove: number,
  /** With fewer, `health` reports it. */
  minWorkers: number,
  /** Registration beyond it is refused. */
  maxWorkers: number,
  /** At one priority, queues and tenants take `turns`, or the one with the least `usage` goes first. */
  fairness: word<"turns" | "usage">(),
};
export interface PoolSettings extends Changes<typeof POOL_SETTINGS> {}

export const POOL = {
  name: text,
  workers: number,
  idle: number,
  active: number,
  busy: number,
  paused: number,
  draining: number,
  unhealthy: number,
  offline: number,
  slots: number,
  freeSlots: number,
  resources: json<Amounts>(),
  freeResources: json<Amounts>(),
  ...POOL_SETTINGS,
};
export interface PoolRow extends Row<typeof POOL> {}

/** Groups of workers. */
export class Pools {
  readonly #database: Database;

  /** @internal */
  constructor(database: Database) {
    this.#database = database;
  }

  list(): Promise<PoolRow[]> {
    return fetchRows(this.#database, POOL, "pools", { rest: "order by name" });
  }

  /** A setting that is left out stays, and `null` puts one back to its default. */
  async configure(pool: string, settings: PoolSettings, options?: CallOptions): Promise<void> {
    const given = toArguments({ ...POOL_SETTINGS, ...RESET }, withReset(settings));
    await perform(this.#database, call("configure_pool", { pool, ...given }), options);
  }
}
