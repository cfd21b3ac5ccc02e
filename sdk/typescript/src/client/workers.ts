import { call, fetchRows, fetchValue, perform } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import type { Row } from "../database/fields.js";
import {
  duration,
  type JobId,
  json,
  nullable,
  number,
  plain,
  type SqlType,
  text,
  time,
  word,
} from "../database/types.js";
import { type Decimal, stringifyJson } from "../json.js";
import type { Labels } from "../worker/context/context.js";

export type Amounts = Record<string, number | bigint | Decimal>;

export const WORKER = {
  id: text,
  name: text,
  pool: text,
  status: word<"idle" | "active" | "busy" | "paused" | "draining" | "unhealthy" | "offline">(),
  slots: number,
  freeSlots: number,
  running: number,
  labels: json<Labels>(),
  resources: json<Amounts>(),
  freeResources: json<Amounts>(),
  devices: json<Record<string, string[]>>(),
  deviceMemory: json<Record<string, Amounts[string][]>>(),
  usage: nullable(json<Amounts>()),
  kinds: plain<string[]>(),
  /** Null for all. */
  queues: nullable(plain<string[]>()),
  address: nullable(text),
  host: nullable(text),
  metadata: json(),
  killAfter: nullable(duration),
  /** Its extra slots, which `slots` does not count. */
  prefetch: number,
  registeredAt: time,
  lastHeartbeat: time,
  completed: number,
  failed: number,
};
export interface WorkerRow extends Row<typeof WORKER> {}

/** An open attempt that holds a unit, whole with a `share` of 1. */
export interface UnitHolder {
  jobId: JobId;
  queue: string;
  share: number;
}

const holders: SqlType<UnitHolder[]> = {
  ...json<UnitHolder[]>(),
  decode: (selected) =>
    (selected as { job_id: number | bigint; queue: string; share: number }[]).map(({ job_id, ...rest }) => ({
      jobId: String(job_id),
      ...rest,
    })),
};

export const DEVICE_UNIT = {
  worker: text,
  pool: text,
  device: text,
  unit: text,
  /** Its place among the units that the worker declared, from 0. */
  position: number,
  memory: nullable(number),
  /** The share that no job holds, from 0 to 1. */
  free: number,
  freeMemory: nullable(number),
  holders,
};
export interface DeviceUnitRow extends Row<typeof DEVICE_UNIT> {}

export const STICKY_BINDING = { pool: text, stickyKey: text, worker: text };
export interface StickyBinding extends Row<typeof STICKY_BINDING> {}

/** The workers of the fleet, in any language. */
export class Workers {
  readonly #database: Database;

  /** @internal */
  constructor(database: Database) {
    this.#database = database;
  }

  /** Each name, in its latest life. */
  list(): Promise<WorkerRow[]> {
    return fetchRows(this.#database, WORKER, "workers", { rest: "order by pool, name" });
  }

  /** Each unit of the devices of the workers that are not offline, with the jobs that hold it. */
  devices(): Promise<DeviceUnitRow[]> {
    return fetchRows(this.#database, DEVICE_UNIT, "devices", { rest: "order by pool, worker, device, position" });
  }

  /** Gives it no new jobs, also after it restarts. */
  drain(name: string, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("drain_worker", { name }), options);
  }

  resume(name: string, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("resume_worker", { name }), options);
  }

  /** Takes it offline now, so that its jobs run elsewhere. */
  evict(name: string, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("evict_worker", { name }), options);
  }

  /** Replaces all the labels of a live worker, by the `id` of its row. */
  async setLabels(workerId: string, labels: Labels, options?: CallOptions): Promise<void> {
    const given = { worker: workerId, labels: stringifyJson(labels, "labels") };
    await perform(this.#database, call("set_labels", given), options);
  }

  /** Gives a live worker so many extra slots, by the `id` of its row. An automatic prefetch overrides it. */
  setPrefetch(workerId: string, slots: number, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("set_prefetch", { worker: workerId, slots: String(slots) }), options);
  }

  /** The homes of each sticky key. */
  stickyBindings(): Promise<StickyBinding[]> {
    return fetchRows(this.#database, STICKY_BINDING, "sticky_bindings", { rest: "order by pool, sticky_key, worker" });
  }

  /** Forgets a sticky key's homes. False if it had none. */
  unbind(stickyKey: string, { pool, connection }: CallOptions & { pool?: string } = {}): Promise<boolean> {
    return fetchValue(this.#database, call("unbind", { sticky_key: stickyKey, pool: pool ?? null }), { connection });
  }
}
