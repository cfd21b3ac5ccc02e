import { call, fetchRows } from "../database/calls.js";
import type { Database } from "../database/database.js";
import { type Row, toArguments } from "../database/fields.js";
import { id, type JobId, nullable, number, text, time } from "../database/types.js";
import { fetchState } from "./outcome.js";
import { Poller, type WaitOptions } from "./polling.js";
import { hasEnded } from "./rows.js";

export const LOG_CHUNK = { chunk: id, attempt: number, member: nullable(number), at: time, text };

/** A piece of a log, as the job wrote it. It need not end with a line. */
export interface LogChunk extends Row<typeof LOG_CHUNK> {}

export interface LogOptions extends WaitOptions {
  /** Goes on until the job has ended, through retries and outages. */
  follow?: boolean | undefined;
  /** Only what follows this chunk. */
  after?: string | undefined;
  /** Only what this attempt wrote, from 1. */
  attempt?: number | undefined;
  /** Only what this gang member wrote, from 0. */
  member?: number | undefined;
}

const PAGE = { jobId: id, after: id, maxCount: number, attempt: number, member: number };
const PAGE_CHUNKS = 200;
const LONGEST_PAUSE = 250;

export async function* readLog(database: Database, jobId: JobId, options: LogOptions): AsyncGenerator<LogChunk> {
  const { follow, signal, timeout, ...filter } = options;
  const poller = new Poller({ signal, timeout }, LONGEST_PAUSE);
  const readPage = async (limits: { timeLimit?: number }) => {
    const page = call("logs", toArguments(PAGE, { ...filter, jobId, maxCount: PAGE_CHUNKS }));
    // The state is read first, so that a job which has ended has no chunk still to come.
    const state = await fetchState(database, jobId, limits);
    return { state, chunks: await fetchRows(database, LOG_CHUNK, page, { ...limits, rest: "order by chunk" }) };
  };

  for (;;) {
    const { state, chunks } = await (follow ? poller.read(readPage) : poller.untilStopped(() => readPage({})));
    yield* chunks;
    filter.after = chunks.at(-1)?.chunk ?? filter.after;
    if (chunks.length === PAGE_CHUNKS) continue;
    if (!follow || hasEnded(state)) return;
    if (chunks.length > 0) poller.hurry();
    await poller.pause();
  }
}
