import { type Options, sqlName } from "../database/fields.js";
import { plain, type SqlType } from "../database/types.js";
import { InvalidArgumentError } from "../errors.js";
import { JOB_OPTIONS } from "../options.js";

/** Values to change. One that is left out stays, and `null` puts it back to its default. */
export type Changes<Declared> = { [Name in keyof Options<Declared>]: Options<Declared>[Name] | null };

export const RESET: { reset: SqlType<string[]> } = { reset: plain() };

/** Lists the nulls under `reset`, as SQL takes them. */
export function withReset(changes: object): object {
  if ("reset" in changes) throw new InvalidArgumentError("reset: no such option; null puts back a default");
  const reset = Object.entries(changes).flatMap(([name, value]) => (value === null ? [sqlName(name)] : []));
  return reset.length > 0 ? { ...changes, reset } : changes;
}

const { priority, queue, runAt, delay, requires, resources, timeout, maxAttempts } = JOB_OPTIONS;
export const JOB_CHANGES = { priority, queue, runAt, delay, requires, resources, timeout, maxAttempts };

/** The options of a waiting job that can change. `null` puts one back to its default. */
export interface JobChanges extends Changes<typeof JOB_CHANGES> {}
