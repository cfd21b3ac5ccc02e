import {
  DatabaseError,
  InvalidArgumentError,
  LimitExceededError,
  NotFoundError,
  NotMigratedError,
  PermissionDeniedError,
  SlotwiseError,
  UnreachableError,
} from "../errors.js";

interface Refusal extends Error {
  code: string;
  severity: string;
  detail?: string;
  routine?: string;
}

// What `pg` says, with no code, of a connection that it lost or could not make.
const LOST_CONNECTION = /connection (terminated|error)|timeout/i;

/** Types what a driver threw. Anything that is about neither the database nor the connection stays as it is. */
export function typedError(thrown: unknown): unknown {
  if (!(thrown instanceof Error) || thrown instanceof SlotwiseError) return thrown;
  // Drizzle wraps the driver's error in one that quotes the whole payload.
  if ("query" in thrown && "params" in thrown && thrown.cause) return typedError(thrown.cause);
  if ("severity" in thrown && "code" in thrown) return ofRefusal(thrown as Refusal);

  // A host with several addresses fails with an error for each.
  const first: Error = thrown instanceof AggregateError ? (thrown.errors[0] ?? thrown) : thrown;
  if ("syscall" in first || ("code" in first && first.code === "ECONNRESET") || LOST_CONNECTION.test(first.message)) {
    return new UnreachableError(`cannot reach the database: ${first.message}`, { cause: thrown });
  }
  return thrown;
}

function ofRefusal(refusal: Refusal): SlotwiseError {
  const { code, message } = refusal;
  const options = { code, cause: refusal };
  if (code === "22P05" && message.includes("Unicode escape")) {
    return new InvalidArgumentError(`${message}: Postgres cannot store \\u0000 in JSON`, options);
  }
  if (code === "22P02" && refusal.detail?.includes("surrogate")) {
    return new InvalidArgumentError(`${message}: a string has half of a surrogate pair, as from a cut emoji`, options);
  }
  if (code.startsWith("22")) return new InvalidArgumentError(message, options);
  if (code.startsWith("54")) return new LimitExceededError(message, options);
  if (code === "P0002") return new NotFoundError(message, options);
  if (code === "42501") return new PermissionDeniedError(message, options);
  // An older schema lacks a column, which the message names without the schema.
  if (code === "42703" || (["3F000", "42883", "42P01"].includes(code) && message.includes("slotwise"))) {
    return new NotMigratedError(`${message}; run \`slotwise migrate\``, options);
  }
  // Postgres's own errors name the routine that raised them, and a pooler's do not.
  if (code.startsWith("08") || code.startsWith("57P0") || (code === "XX000" && !refusal.routine)) {
    return new UnreachableError(`cannot reach the database: ${message}`, options);
  }
  return new DatabaseError(message, options);
}
