import { call, fetchRows, perform } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import type { Row } from "../database/fields.js";
import { boolean, nullable, text, time } from "../database/types.js";

export const PROBLEM = { problem: text, detail: text };
export interface Problem extends Row<typeof PROBLEM> {}

export const SCHEDULER = { name: text, alive: boolean, lastSeen: time, startedAt: time, version: nullable(text) };
export interface SchedulerRow extends Row<typeof SCHEDULER> {}

export type AccessLevel = "producer" | "client" | "worker" | "viewer" | "operator" | "admin";

/** The schema as a whole: its health, its schedulers, and who may use it. */
export class Installation {
  readonly #database: Database;

  /** @internal */
  constructor(database: Database) {
    this.#database = database;
  }

  /** What needs an operator's attention, each with its remedy. */
  health(): Promise<Problem[]> {
    return fetchRows(this.#database, PROBLEM, "health", { rest: "order by problem, detail" });
  }

  schedulers(): Promise<SchedulerRow[]> {
    return fetchRows(this.#database, SCHEDULER, "schedulers", { rest: "order by name" });
  }

  grantAccess(role: string, access: AccessLevel, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("grant_access", { role, access }), options);
  }

  /** Takes every level from the role. */
  revokeAccess(role: string, options?: CallOptions): Promise<void> {
    return perform(this.#database, call("revoke_access", { role }), options);
  }
}
