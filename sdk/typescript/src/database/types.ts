/** How the values of each SQL type are sent and read. Options and columns are declared with these. */

import { InvalidArgumentError } from "../errors.js";

/** A job's id. It is text because it can pass 2^53. */
export type JobId = string;

/** A job's id, or anything that has one. */
export type JobRef = JobId | bigint | number | { readonly id: JobId };

/** Milliseconds, or a Postgres interval such as `"5 minutes"`. */
export type Duration = number | string;

export interface SqlType<Input, Output = Input> {
  /** Whether it is `jsonb`, in which even a string is quoted. */
  readonly isJson?: true;
  /** Its form in a JSON object. As an argument it is that, as text. */
  encode(value: Input, name: string): unknown;
  /** An expression whose JSON depends on no setting of the session. */
  select(column: string): string;
  decode(selected: unknown): Output;
}

export type InputOf<Type> = Type extends { encode(value: infer Input, name: string): unknown } ? Input : never;
export type OutputOf<Type> = Type extends { decode(selected: unknown): infer Output } ? Output : never;

export function plain<T>(): SqlType<T> {
  return { encode: (value) => value, select: (column) => column, decode: (selected) => selected as T };
}

export function json<Input = unknown, Output = Input>(): SqlType<Input, Output> {
  return { ...plain<Input>(), isJson: true, decode: (selected) => selected as Output };
}

export function nullable<Input, Output>(type: SqlType<Input, Output>): SqlType<Input, Output | null> {
  return type;
}

/** One of some words. Later releases may add others. */
export function word<Word extends string>(): SqlType<Word, Word | (string & {})> {
  return plain<Word>();
}

export const text = plain<string>();
export const number = plain<number>();
export const boolean = plain<boolean>();

/** Postgres would refuse these too, but could not say which argument it was reading. */
export const integer: SqlType<number> = {
  ...number,
  encode(value, name) {
    if ((Number(value) | 0) === Number(value)) return value;
    throw new InvalidArgumentError(`${name}: must be a whole number of 32 bits, not ${value}`);
  },
};

export const id: SqlType<JobRef, JobId> = {
  encode: (job, name) => BigInt(idOf(job, name)),
  select: (column) => `${column}::text`,
  decode: String,
};

export const ids: SqlType<readonly JobRef[], JobId[]> = {
  encode(jobs, name) {
    if (!Array.isArray(jobs)) throw new InvalidArgumentError(`${name}: must be an array of jobs or ids`);
    return jobs.map((job) => id.encode(job, name));
  },
  select: (column) => `${column}::text[]`,
  decode: (selected) => selected as JobId[],
};

const HOUR_MS = 3_600_000;
const NEVER_MS = 1000 * 365 * 24 * HOUR_MS;

export const duration: SqlType<Duration, number> = {
  encode(value, name) {
    // Postgres would read "5000", as from an environment variable, as seconds.
    if (typeof value === "string" && Number(value)) {
      throw new InvalidArgumentError(`${name}: "${value}" has no unit; pass milliseconds as a number`);
    }
    if (typeof value !== "number") return value;
    if (!(value > -NEVER_MS)) throw new InvalidArgumentError(`${name}: must be a number of milliseconds, not ${value}`);
    // SQL takes so long an interval as never. Postgres reads 'infinity' only from version 17.
    if (value > NEVER_MS) return "1000 years";
    // With hours, because PostgreSQL 14 reads no more than 68 years as seconds.
    return `${Math.trunc(value / HOUR_MS)} hours ${((value % HOUR_MS) / 1000).toFixed(6)} seconds`;
  },
  select: (column) => `extract(epoch from ${column}) * 1000`,
  decode: Number,
};

export const time: SqlType<Date | string, Date> = {
  encode(value, name) {
    if (typeof value === "string") return value;
    if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
    throw new InvalidArgumentError(`${name}: must be a valid Date or ISO 8601 text, not ${value}`);
  },
  select: (column) => `floor(extract(epoch from ${column}) * 1000)`,
  decode: (selected) => new Date(Number(selected)),
};

export function idOf(job: JobRef, name = "job"): JobId {
  const given = typeof job === "object" ? job?.id : job;
  if (typeof given === "number" ? Number.isSafeInteger(given) : /^-?\d+$/.test(String(given))) return String(given);
  throw new InvalidArgumentError(`${name}: ${given} is not an id; pass one past 2^53 as a string or a bigint`);
}
