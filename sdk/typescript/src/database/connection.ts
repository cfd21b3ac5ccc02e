import { InvalidArgumentError } from "../errors.js";
import { typedError } from "./failures.js";

/** Arguments travel as text, which Postgres reads as the type that the statement needs. */
export type Parameter = string | null | readonly (string | null)[];

interface PgConnection {
  query(text: string, values: unknown[]): Promise<{ rows: unknown[] }>;
}

interface KyselyConnection {
  withoutPlugins(): { executeQuery(query: never): Promise<{ rows: unknown[] }> };
}

interface DrizzleConnection {
  execute(query: never): PromiseLike<unknown>;
  transaction: unknown;
}

/** A client or pool of `pg`, or a transaction or database of Drizzle or Kysely. */
export type Connection = PgConnection | KyselyConnection | DrizzleConnection;

/**
 * Runs a statement on the application's connection, and throws typed errors.
 *
 * Select only text: the application's type parsers apply to all other columns.
 */
export async function queryOn<Row>(connection: Connection, sql: string, values: readonly Parameter[]): Promise<Row[]> {
  try {
    return (await send(connection, sql, [...values])) as Row[];
  } catch (error) {
    throw typedError(error);
  }
}

// Each library gets its own form of a compiled query, built here so that this package imports none of them.
async function send(connection: Connection, sql: string, values: Parameter[]): Promise<unknown[]> {
  if (hasMethod<KyselyConnection>(connection, "withoutPlugins")) {
    const query = { kind: "RawNode", sqlFragments: [sql], parameters: [] };
    const compiled = { sql, parameters: values, query, queryId: { queryId: "slotwise" } };
    return (await connection.withoutPlugins().executeQuery(compiled as never)).rows;
  }
  if (hasMethod<PgConnection>(connection, "query")) return (await connection.query(sql, values)).rows;
  if (hasMethod<DrizzleConnection>(connection, "execute")) {
    // That driver would quote JSON a second time, and so store a payload as a string.
    if (String(Reflect.get(connection.constructor, Symbol.for("drizzle:entityKind"))).startsWith("PostgresJs")) {
      throw new InvalidArgumentError("connection: Drizzle must run on pg (drizzle-orm/node-postgres), not postgres.js");
    }
    const wrapper = { getSQL: () => ({ toQuery: () => ({ sql, params: values }) }) };
    return ((await connection.execute(wrapper as never)) as { rows: unknown[] }).rows;
  }
  throw new InvalidArgumentError("connection: must be a client of pg, or a transaction of Drizzle or Kysely");
}

function hasMethod<T>(value: unknown, method: keyof T): value is T {
  return typeof (value as T | null)?.[method] === "function";
}
