import { isDeepStrictEqual } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { InvalidPayloadError } from "./errors.js";

/** What the schema makes of a payload. `prefix` begins the error's message. */
export async function validate<Output>(
  schema: StandardSchemaV1<unknown, Output>,
  payload: unknown,
  prefix = "",
): Promise<Output> {
  const outcome = await schema["~standard"].validate(payload);
  if (!outcome.issues) return outcome.value;
  // A job that is enqueued without a payload is stored with an empty object.
  const asAbsent = isDeepStrictEqual(payload, {}) && (await schema["~standard"].validate(undefined));
  if (asAbsent && !asAbsent.issues) return asAbsent.value;
  throw new InvalidPayloadError(prefix + outcome.issues.map(describe).join("; "), outcome.issues);
}

function describe({ path = [], message }: StandardSchemaV1.Issue): string {
  const keys = Array.from(path, (segment) => (typeof segment === "object" ? segment.key : segment));
  return `payload${keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("")}: ${message}`;
}
