// How an attempt ended, in a form that Postgres can store.

import { inspect } from "node:util";
import type { Duration } from "../../database/types.js";
import { LimitExceededError } from "../../errors.js";
import { stringifyJson } from "../../json.js";
import { GiveUpError, HandBackError } from "../errors.js";

export const MAX_VALUE_BYTES = 16 << 20;
const MAX_ERROR_LENGTH = 16 << 10;
const MAX_CAUSES = 8;

/** `text` is the result as JSON, or the error. */
export type Outcome =
  | { type: "completed"; text: string | null }
  | { type: "failed" | "gave_up"; text: string }
  | { type: "snoozed"; text: null; delay: Duration }
  | { type: "backpressure"; text: null };

/** Released for another worker to take. */
export const HANDED_BACK: Outcome = { type: "backpressure", text: null };
export const UNSTARTED: Outcome = { type: "snoozed", text: null, delay: 0 };
const WITHOUT_RESULT: Outcome = { type: "completed", text: null };

/** The size is checked here too, since Postgres would have to be sent the whole to refuse it. */
export function jsonWithin(maxBytes: number, value: unknown, name: string): string {
  const text = stringifyJson(value, name);
  const bytes = Buffer.byteLength(text);
  if (bytes > maxBytes) throw new LimitExceededError(`${name}: has ${bytes} bytes; the limit is ${maxBytes}`);
  return text;
}

/** Null need not be sent. */
export function resultText(result: unknown): string | null {
  return result === undefined || result === null ? null : jsonWithin(MAX_VALUE_BYTES, result, "result");
}

/** A result that cannot be stored fails the job for good: a retry would repeat the work to the same end. */
export function completed(result: unknown): Outcome {
  try {
    const text = resultText(result);
    return text === null ? WITHOUT_RESULT : { type: "completed", text };
  } catch (error) {
    return failed((error as Error).message, "gave_up");
  }
}

export function failed(error: string, type: "failed" | "gave_up" = "failed"): Outcome {
  return { type, text: error.slice(0, MAX_ERROR_LENGTH).replaceAll("\0", "\ufffd") };
}

export function outcomeOfThrown(thrown: unknown): Outcome {
  try {
    if (thrown instanceof GiveUpError) return failed(describe(thrown.cause), "gave_up");
    if (!(thrown instanceof HandBackError)) return failed(describe(thrown));
    return thrown.delay === undefined ? HANDED_BACK : { type: "snoozed", text: null, delay: thrown.delay };
  } catch {
    return failed("the handler threw a value that cannot be described");
  }
}

/** The stack and the causes. An error's other properties are left out, since they often hold a request's secrets. */
function describe(thrown: unknown, causes = 0): string {
  if (!(thrown instanceof Error)) return typeof thrown === "string" ? thrown : inspect(thrown);
  const stack = thrown.stack?.includes(thrown.message) ? thrown.stack : `${thrown}\n${thrown.stack ?? ""}`;
  const cause = thrown.cause ?? (thrown instanceof AggregateError ? thrown.errors[0] : undefined);
  return cause === undefined || causes === MAX_CAUSES ? stack : `${stack}\nCaused by: ${describe(cause, causes + 1)}`;
}

/** The nearest outcome that Postgres will take, now that it has refused this one. */
export function afterRefusal(outcome: Outcome, refusal: Error): Outcome {
  if (outcome.type === "completed") return failed(`the result cannot be stored: ${refusal.message}`, "gave_up");
  if (outcome.text === null) return failed(`the job cannot be snoozed: ${refusal.message}`);
  return failed(inAscii(outcome.text), outcome.type);
}

/** Every database encoding has ASCII. */
export function inAscii(text: string): string {
  return text.replace(/\P{ASCII}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
