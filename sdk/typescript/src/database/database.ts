import { type Client, Pool, type PoolClient, type PoolConfig, type QueryConfig } from "pg";
import { DatabaseError, InvalidArgumentError } from "../errors.js";
import { type Connection, type Parameter, queryOn } from "./connection.js";
import { typedError } from "./failures.js";

/** Where an `App` connects. */
export interface DatabaseOptions {
  /** By default `DATABASE_URL`, which is read at the first call. */
  url?: string | undefined;
  /** The application's own pool, in place of a URL. `close` leaves it open. */
  pool?: Pool | undefined;
}

/** Where a call runs. */
export interface CallOptions {
  /** Makes the call a part of this connection's transaction. */
  connection?: Connection | undefined;
}

export interface QueryOptions extends CallOptions {
  /** Milliseconds after which a silent connection of the pool is given up. */
  timeLimit?: number;
  /** Closes the pool's connection that the call waits on, so that it fails as if that had broken. */
  cutOn?: AbortSignal;
}

const READ_ONLY = "25006";
const CONNECT_TIMEOUT = 30_000;

/** The pool of an `App`, opened at its first use. Statements are unnamed, so a transaction-mode pooler can follow them. */
export class Database {
  #options: DatabaseOptions;
  #ownPool: Pool | undefined;

  constructor(options: DatabaseOptions) {
    // Ignoring `connectionString`, or a bare pool, would send the jobs to the database of DATABASE_URL.
    const unknown = Object.keys(options).find((key) => key !== "url" && key !== "pool");
    if (unknown) throw new InvalidArgumentError(`${unknown}: no such option; pass a URL, { url } or { pool }`);
    if (options.url !== undefined && options.pool) throw new InvalidArgumentError("give url or pool, not both");
    this.#options = options;
  }

  /** The settings for a further connection to the same database. */
  get config(): PoolConfig {
    const { pool, url = process.env.DATABASE_URL } = this.#options;
    // `pg` hides the password from a spread.
    if (pool) return { ...pool.options, password: pool.options.password };
    if (!url) throw new InvalidArgumentError("no database is named: set DATABASE_URL, or pass a URL to new App()");
    return { connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT, keepAlive: true };
  }

  get pool(): Pool {
    if (this.#options.pool) return this.#options.pool;
    // The pool drops an idle connection that breaks, but would end the process if nobody listened.
    this.#ownPool ??= new Pool({ ...this.config, allowExitOnIdle: true }).on("error", () => {});
    return this.#ownPool;
  }

  /** Runs a statement, and throws typed errors. Select only text, as for `queryOn`. */
  async query<Row>(text: string, values: readonly Parameter[], options: QueryOptions = {}): Promise<Row[]> {
    if (options.connection !== undefined) return queryOn(options.connection, text, values);
    const { pool } = this;
    const statement = { text, values: [...values], query_timeout: options.timeLimit };
    // After a failover each pooled connection may be to a standby. The pool closes one whose statement fails.
    for (let stale = pool.totalCount; ; stale--) {
      try {
        return (await (options.cutOn ? queryUnlessCut(pool, statement, options.cutOn) : pool.query(statement))).rows;
      } catch (thrown) {
        const error = typedError(thrown);
        if (stale === 0 || !(error instanceof DatabaseError && error.code === READ_ONLY)) throw error;
      }
    }
  }

  /** Closes the pool's idle connections. Nothing else would find out that they have gone silent. */
  dropIdleConnections(): void {
    const pool = this.#options.pool ?? this.#ownPool;
    for (let idle = pool?.idleCount ?? 0; idle > 0; idle--) {
      pool?.connect((_, client) => {
        client?.release(true);
        if (client) cut(client);
      });
    }
  }

  /** Sends later calls elsewhere, and returns where they went before. */
  async redirect(options: DatabaseOptions): Promise<DatabaseOptions> {
    const before = this.#options;
    this.#options = options;
    await this.close();
    return before;
  }

  async close(): Promise<void> {
    const pool = this.#ownPool;
    this.#ownPool = undefined;
    await pool?.end();
  }
}

async function queryUnlessCut(pool: Pool, statement: QueryConfig, signal: AbortSignal) {
  // The query fails too, and without a listener the error would end the process. It may come in the same packet as the
  // server's greeting, and so before a promise could hand the connection over.
  const ignore = () => {};
  const client = await new Promise<PoolClient>((resolve, reject) =>
    pool.connect((error, opened) => (opened ? resolve(opened.on("error", ignore)) : reject(error))),
  );
  const onAbort = () => cut(client);
  signal.addEventListener("abort", onAbort);
  let hasFailed = true;
  try {
    const result = await client.query(statement);
    hasFailed = false;
    return result;
  } finally {
    signal.removeEventListener("abort", onAbort);
    client.release(hasFailed);
    client.off("error", ignore);
  }
}

/** A silent server would never answer a goodbye. */
function cut(client: PoolClient): void {
  (client as unknown as Client).connection.stream.destroy();
}
