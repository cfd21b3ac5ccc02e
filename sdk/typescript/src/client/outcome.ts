import { call, fetchRows } from "../database/calls.js";
import type { Database, QueryOptions } from "../database/database.js";
import type { Fields } from "../database/fields.js";
import { type JobId, json, nullable, text } from "../database/types.js";
import { NotCompletedError, NotFoundError } from "../errors.js";
import { Poller, type WaitOptions } from "./polling.js";
import { hasEnded } from "./rows.js";

export function noSuchJob(jobId: JobId): NotFoundError {
  return new NotFoundError(`there is no job ${jobId}: it is not committed yet, or retention has removed it`);
}

// Unlike `job`, this function does not read the payload.
async function fetchOutcome<Declared extends Fields>(
  database: Database,
  fields: Declared,
  jobId: JobId,
  options: QueryOptions,
) {
  const [outcome] = await fetchRows(database, fields, call("_job_outcome", { job_id: jobId }), options);
  if (!outcome) throw noSuchJob(jobId);
  return outcome;
}

export async function fetchState(database: Database, jobId: JobId, options: QueryOptions): Promise<string> {
  return (await fetchOutcome(database, { state: text }, jobId, options)).state;
}

export async function waitForResult(database: Database, jobId: JobId, options: WaitOptions): Promise<unknown> {
  const fields = { state: text, result: json(), error: nullable(text) };
  const poller = new Poller(options);
  for (;;) {
    const { state, result, error } = await poller.read((limits) => fetchOutcome(database, fields, jobId, limits));
    if (state === "completed") return result;
    if (hasEnded(state)) throw new NotCompletedError(jobId, state, error);
    await poller.pause();
  }
}
