import pg from "pg";
import { UnreachableError } from "../../errors.js";
import { type Row, Transaction } from "./transaction.js";

const FIRST_TIME_LIMIT_MS = 3_000;
const LONGEST_TIME_LIMIT_MS = 120_000;
const TICKS_IN_A_TIME_LIMIT = 4;

export function sqlState(error: unknown): string {
  return error instanceof pg.DatabaseError ? (error.code ?? "") : "";
}

/** Whether Postgres refused a value that the call carried, and would again. */
export function isRefusedValue(error: unknown): boolean {
  return /^(22|54)/.test(sqlState(error));
}

export function isLockTimeout(error: unknown): boolean {
  return sqlState(error) === "55P03";
}

function leavesConnectionUsable(error: unknown): boolean {
  return isRefusedValue(error) || isLockTimeout(error);
}

async function rollBack(client: pg.Client, error: unknown): Promise<never> {
  if (leavesConnectionUsable(error)) await client.query("rollback");
  throw error;
}

/** A connection of the worker's own, for one call at a time. It is replaced whenever it fails. */
export class Link {
  readonly #config: pg.ClientConfig;
  readonly #prepare: ((client: pg.Client) => Promise<unknown>) | undefined;
  #client: pg.Client | undefined;
  #abandonCall: ((error: Error) => void) | undefined;
  #shortestTimeLimit = FIRST_TIME_LIMIT_MS;
  #timeLimit = FIRST_TIME_LIMIT_MS;

  constructor(config: pg.ClientConfig, prepare?: (client: pg.Client) => Promise<unknown>) {
    this.#config = config;
    this.#prepare = prepare;
  }

  /** How long a call may take before its connection counts as dead. */
  setTimeLimit(ms: number): void {
    this.#shortestTimeLimit = this.#timeLimit = ms;
  }

  /**
   * Runs one statement as a transaction of its own.
   * After a row that is `enough` it closes the connection, the one way to refuse the rest.
   */
  async query<R extends Row = Row>(text: string, values: unknown[], enough?: (row: R) => boolean): Promise<R[]> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const rows = await new Promise<R[]>((resolve, reject) => {
        this.#abandonCall = reject;
        timer = this.#limitTime(reject);
        this.#connect()
          .then((client) => this.#read(client, text, values, enough).catch((error) => rollBack(client, error)))
          .then(resolve, reject);
      });
      this.#timeLimit = Math.max(this.#timeLimit * 0.95, this.#shortestTimeLimit);
      return rows;
    } catch (error) {
      if (!leavesConnectionUsable(error)) this.#disconnect();
      throw error;
    } finally {
      clearInterval(timer);
      this.#abandonCall = undefined;
    }
  }

  /** Fails the call that is under way, if any. The next one connects again. */
  close(): void {
    this.#abandonCall?.(new Error("the connection was given up"));
    this.#disconnect();
  }

  /** Counts ticks and not time, since an answer cannot be read while a handler blocks the event loop. */
  #limitTime(fail: (error: Error) => void): NodeJS.Timeout {
    const limit = this.#timeLimit;
    let ticks = 0;
    return setInterval(() => {
      if (++ticks < TICKS_IN_A_TIME_LIMIT) return;
      // A call that is merely slow gets longer each time.
      this.#timeLimit = Math.min(limit * 2, LONGEST_TIME_LIMIT_MS);
      fail(new UnreachableError(`the database did not answer within ${Math.round(limit)} ms`));
    }, limit / TICKS_IN_A_TIME_LIMIT);
  }

  async #connect(): Promise<pg.Client> {
    if (this.#client) return this.#client;
    const client = new pg.Client(this.#config);
    this.#client = client;
    client.on("error", () => {
      if (this.#client === client) this.#disconnect();
    });
    await client.connect();
    await this.#prepare?.(client);
    return client;
  }

  #read<R extends Row>(client: pg.Client, text: string, values: unknown[], enough?: (row: R) => boolean): Promise<R[]> {
    return new Promise((resolve, reject) => {
      const rows: R[] = [];
      let hasEnough = false;
      const row = (fields: Row) => {
        if (hasEnough) return;
        rows.push(fields as R);
        if (!enough?.(fields as R)) return;
        hasEnough = true;
        resolve(rows);
        this.#disconnect();
      };
      client.query(new Transaction(text, values, { row, committed: () => resolve(rows), failed: reject }));
    });
  }

  #disconnect(): void {
    const client = this.#client;
    this.#client = undefined;
    client?.end().catch(() => {});
    // A dead server would never answer the goodbye.
    client?.connection.stream.destroy();
  }
}
