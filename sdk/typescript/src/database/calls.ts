/** The three forms of statement that the client sends. Only declared names enter their text, never a value. */

import { parseJson } from "../json.js";
import type { Database, QueryOptions } from "./database.js";
import { type Arguments, type Fields, type Row, selectList, toRow } from "./fields.js";

/** A function of the schema, with its arguments. */
export interface Call {
  name: string;
  arguments: Arguments;
}

export function call(name: string, given: Arguments): Call {
  return { name, arguments: given };
}

function invocation({ name, arguments: given }: Call): string {
  return `slotwise.${name}(${Object.keys(given).map((key, index) => `"${key}" => $${index + 1}`)})`;
}

/** What a function returns. */
export async function fetchValue<T>(database: Database, called: Call, options?: QueryOptions): Promise<T> {
  const sql = `select to_json(${invocation(called)})::text as json`;
  const [row] = await database.query<{ json: string | null }>(sql, Object.values(called.arguments), options);
  return parseJson(row?.json ?? "null") as T;
}

/** Calls a function that returns nothing. */
export async function perform(database: Database, called: Call, options?: QueryOptions): Promise<void> {
  await database.query(`select ${invocation(called)}::text`, Object.values(called.arguments), options);
}

/** The rows of a function, or of a view by its name. `rest` is a fixed `where` or `order by`. */
export async function fetchRows<Declared extends Fields>(
  database: Database,
  fields: Declared,
  source: Call | string,
  { rest = "", values = [], ...options }: QueryOptions & { rest?: string; values?: string[] } = {},
): Promise<Row<Declared>[]> {
  const [from, given] =
    typeof source === "string" ? [`slotwise.${source}`, values] : [invocation(source), Object.values(source.arguments)];
  const sql = `select (select to_json(chosen)::text from (select ${selectList(fields)}) as chosen) as json
    from ${from} as source ${rest}`;
  const rows = await database.query<{ json: string }>(sql, given, options);
  return rows.map((row) => toRow(fields, row.json));
}
