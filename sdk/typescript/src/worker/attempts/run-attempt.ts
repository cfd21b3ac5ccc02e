import type { App } from "../../app.js";
import { InvalidArgumentError } from "../../errors.js";
import type { Job } from "../../job.js";
import { parseJson } from "../../json.js";
import { AttemptContext } from "../context/attempt-context.js";
import type { Host } from "../context/host.js";
import type { RunMiddleware } from "../hooks.js";
import type { Attempt } from "./attempt.js";
import { completed, failed, type Outcome, outcomeOfThrown } from "./outcome.js";

/** Calls a job's handler inside the middleware. A payload that does not fit is an error like any other. */
export function callHandler(
  job: Job | undefined,
  middleware: readonly RunMiddleware[],
  attempt: Attempt,
  host: Host,
): Promise<unknown> {
  const context = new AttemptContext(attempt, host);
  const run = async (depth: number, payload: unknown): Promise<unknown> => {
    const outer = middleware[depth];
    if (outer) return outer(payload, context, (passed) => run(depth + 1, passed));
    if (!job?.handler) throw new InvalidArgumentError(`kind: "${context.kind}" has no handler here`);
    return job.handler(job.schema ? await job.parse(payload) : payload, context);
  };
  return run(0, parseJson(attempt.assignment.payload));
}

/** Never rejects. */
export async function runAttempt(app: App, attempt: Attempt, host: Host): Promise<Outcome> {
  try {
    const result = await callHandler(app.definitions.get(attempt.assignment.kind), app.hooks.aroundRun, attempt, host);
    if (!attempt.completedInTransaction) return completed(result);
    // Only the database knows whether that transaction committed. If it did, this report is refused.
    return failed("the handler completed the job in a transaction that did not commit");
  } catch (thrown) {
    return outcomeOfThrown(thrown);
  }
}
