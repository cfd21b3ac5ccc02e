/** Turns a declaration of fields, named in camel case, into arguments, JSON objects and typed rows. */

import { InvalidArgumentError } from "../errors.js";
import { parseJson, stringifyJson } from "../json.js";
import type { Parameter } from "./connection.js";
import type { InputOf, OutputOf, SqlType } from "./types.js";

export type Fields = Readonly<Record<string, SqlType<never, unknown>>>;

/** What a caller may give. A field that is left out has its default in SQL. */
export type Options<Declared> = { -readonly [Name in keyof Declared]?: InputOf<Declared[Name]> | undefined };

export type Row<Declared> = { -readonly [Name in keyof Declared]: OutputOf<Declared[Name]> };

/** Arguments by their names in SQL. */
export type Arguments = Record<string, Parameter>;

export function sqlName(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

function* encoded(fields: Fields, options: object, prefix: string) {
  for (const [name, value] of Object.entries(options)) {
    const type = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (!type) {
      throw new InvalidArgumentError(`${prefix}${name}: no such option; there are ${Object.keys(fields).join(", ")}`);
    }
    // A null payload is a payload. Any other null means the default.
    if (value === undefined || (value === null && name !== "payload")) continue;
    yield { name, type, value: type.encode(value as never, prefix + name) };
  }
}

/** The options as an object with the keys that SQL knows. `prefix` begins an error's message. */
export function toObject(fields: Fields, options: object, prefix = ""): Record<string, unknown> {
  const object: Record<string, unknown> = {};
  for (const { name, value } of encoded(fields, options, prefix)) object[sqlName(name)] = value;
  return object;
}

export function toArguments(fields: Fields, options: object): Arguments {
  const given: Arguments = {};
  for (const { name, type, value } of encoded(fields, options, "")) {
    given[sqlName(name)] = type.isJson ? stringifyJson(value, name) : toParameter(value, name);
  }
  return given;
}

function toParameter(value: unknown, name: string): Parameter {
  if (Array.isArray(value)) return value.map(String);
  if (typeof value === "object") throw new InvalidArgumentError(`${name}: must not be an object`);
  return String(value);
}

export function selectList(fields: Fields): string {
  return Object.entries(fields)
    .map(([name, type]) => `${type.select(`"${sqlName(name)}"`)} as "${name}"`)
    .join(", ");
}

/** Reads the JSON of a row that `selectList` chose. */
export function toRow<Declared extends Fields>(fields: Declared, json: string): Row<Declared> {
  const row = parseJson(json) as Record<string, unknown>;
  for (const [name, type] of Object.entries(fields)) {
    if (row[name] !== null) row[name] = type.decode(row[name]);
  }
  return row as Row<Declared>;
}
