/** JSON that keeps every digit. `JSON.parse` and `JSON.stringify` do the work; long numbers pass them as marked strings. */

import { randomUUID } from "node:crypto";
import { InvalidArgumentError } from "./errors.js";

/** What a value of type `T` is after it was stored as JSON. */
export type Stored<T> = unknown extends T
  ? T
  : T extends Decimal | bigint
    ? T | number
    : T extends { toJSON(): infer Json }
      ? Json
      : T extends object
        ? { [Key in keyof T]: Stored<T[Key]> }
        : T;

/** A fraction with more digits than a `number` holds. It is stored as a JSON number, with all of them. */
export class Decimal {
  constructor(readonly digits: string) {
    if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(digits)) {
      throw new InvalidArgumentError(`${JSON.stringify(digits)} is not a decimal number`);
    }
  }

  toString(): string {
    return this.digits;
  }

  /** The nearest `number`. */
  valueOf(): number {
    return Number(this.digits);
  }
}

const WRITTEN_AS_EMPTY = [Map, Set, Promise, ArrayBuffer, DataView];
const MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${MARK}([^"]*)"`, "g");
const LONG_NUMBER = /\d[\d.]{15}/;
const ESCAPE_QUOTE_OR_LONG_NUMBER = /\\.|"|-?\d[\d.]{15,}(?:[eE][-+]?\d+)?/g;

/** An integer past 2^53 becomes a `bigint`, and a fraction that a `number` would round becomes a `Decimal`. */
export function parseJson(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  let inString = false;
  let anyMarked = false;
  const marked = text.replace(ESCAPE_QUOTE_OR_LONG_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    if (inString || token === '"' || fitsNumber(token)) return token;
    anyMarked = true;
    return `"${MARK}${token}"`;
  });
  return JSON.parse(marked, anyMarked ? unmark : undefined);
}

function unmark(_key: string, value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith(MARK)) return value;
  const digits = value.slice(MARK.length);
  return isInteger(digits) ? BigInt(digits) : new Decimal(digits);
}

function isInteger(digits: string): boolean {
  return /^-?\d+$/.test(digits);
}

function fitsNumber(digits: string): boolean {
  const nearest = Number(digits);
  if (isInteger(digits)) return Number.isSafeInteger(nearest);
  return String(nearest) === digits || significant(String(nearest)) === significant(digits);
}

function significant(digits: string): string {
  return digits.replace(/[eE].*|[-.]/g, "").replace(/^0+|(?<!0)0+$/g, "");
}

/** Refuses what `JSON.stringify` would lose in silence, such as `NaN` or a `Map`. `name` begins the error's message. */
export function stringifyJson(value: unknown, name = "value"): string {
  let anyMarked = false;
  const mark = (digits: string) => {
    anyMarked = true;
    return MARK + digits;
  };
  function replace(this: Record<string, unknown>, key: string, field: unknown): unknown {
    // Many applications give BigInt a toJSON, which has been applied to `field`.
    const original = this[key];
    if (typeof original === "bigint" || original instanceof Decimal) return mark(original.toString());
    if (typeof field === "number") {
      if (!Number.isFinite(field)) throw unstorable(key, String(field));
      return Math.abs(field) > Number.MAX_SAFE_INTEGER ? mark(withPoint(field)) : field;
    }
    if (typeof field !== "object" || field === null) return field;
    const lossy = WRITTEN_AS_EMPTY.find((type) => field instanceof type);
    if (lossy) throw unstorable(key, `${lossy === ArrayBuffer ? "an" : "a"} ${lossy.name}`);
    return ArrayBuffer.isView(field) && Symbol.iterator in field ? [...(field as Iterable<unknown>)] : field;
  }

  try {
    const text = JSON.stringify(value, replace) ?? "null";
    return anyMarked ? text.replace(MARKED_NUMBER, "$1") : text;
  } catch (cause) {
    throw new InvalidArgumentError(`${name}: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

function unstorable(key: string, what: string): TypeError {
  return new TypeError(`JSON cannot hold ${what}${key === "" ? "" : `, found at "${key}"`}`);
}

/** Postgres writes `1e21` out as an integer, which would come back as a `bigint`. It keeps a `.0`. */
function withPoint(large: number): string {
  const [mantissa = "", exponent] = Math.abs(large).toExponential().split("e");
  return `${large < 0 ? "-" : ""}${mantissa.replace(".", "").padEnd(Number(exponent) + 1, "0")}.0`;
}
