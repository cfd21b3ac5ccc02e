/** The TypeScript worker of the fault test in `tests/integration/faults/storm/`, which describes scripts and the journal. */

import { once } from "node:events";
import { openSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { App, type Context } from "../../src/index.js";

interface Script {
  serial?: number;
  millis?: number;
  failures?: number;
  doomed?: boolean;
  steps?: number;
  serves?: boolean;
  in_transaction?: boolean;
}

const { JOURNAL = "", PROCESS } = process.env;
const journal = openSync(JOURNAL, "a");

// A broken connection also fails the query that it carries.
const ignore = () => {};
const ledger = new pg.Pool({ connectionString: process.env.DATABASE_URL });
ledger.on("error", ignore).on("connect", (connection) => connection.on("error", ignore));

export const app = new App();

app.job("task", async (script: Script, context) => {
  note(context, "start", script.serial);
  try {
    await act(script, context);
    note(context, "succeed");
  } catch (error) {
    note(context, "fail");
    throw error;
  } finally {
    if (script.millis) await record(context);
  }

  const result = `${context.attempt}/${PROCESS}`;
  if (script.in_transaction) await completeInLedger(context, result);
  return result;
});

async function act({ millis = 0, failures = 0, steps = 0, ...script }: Script, context: Context): Promise<void> {
  const isToFail = context.attempt <= failures && !context.member;
  const pause = () => sleep(millis, undefined, { signal: context.signal });
  if (steps > 0) await takeSteps(context, steps, pause, isToFail);
  else if (millis > 0) await pause();
  if (script.serves) await serve(context);
  if (script.doomed) context.giveUp("doomed");
  if (isToFail) throw new Error("not yet");
}

async function takeSteps(context: Context, steps: number, pause: () => Promise<void>, onlyOne: boolean): Promise<void> {
  const done = Number((await context.checkpoint<string>("step"))?.split("/").at(-1) ?? 0);
  note(context, "resume", done);
  for (let step = done + 1; step <= steps; step++) {
    await pause();
    await context.saveCheckpoint("step", `${author(context)}/${step}`);
    note(context, "save", step);
    if (onlyOne) break;
  }
}

async function serve(context: Context): Promise<void> {
  note(context, "ready");
  await context.setReady(true, { address: `${context.id}/${PROCESS}` });
  if (!context.signal.aborted) await once(context.signal, "abort");
  if (context.stopReason !== "shutting_down") note(context, "dismiss");
  context.signal.throwIfAborted();
}

/** Also after a stop or an eviction, when the database must refuse it. */
async function record(context: Context): Promise<void> {
  context.log(`by ${author(context)}`);
  context.setProgress(author(context));
  await context.saveCheckpoint("author", author(context)).catch(ignore);
}

async function completeInLedger(context: Context, result: string): Promise<void> {
  const connection = await ledger.connect();
  let hasCommitted = false;
  try {
    await connection.query("begin");
    await connection.query("select enter_in_ledger($1)", [context.id]);
    await context.completeIn(connection, result);
    await connection.query("commit");
    hasCommitted = true;
  } finally {
    // Closing the connection rolls back.
    connection.release(!hasCommitted);
  }
}

function author(context: Context): string {
  return `${context.attempt}/${context.member ?? 0}`;
}

function note({ id, attempt, member = 0, worker, devices }: Context, event: string, number = 0): void {
  const gpus = devices.gpu?.join(",") ?? "";
  writeSync(journal, `${event} ${number} ${id} ${attempt} ${member} ${worker} TypeScript ${PROCESS} ${gpus}\n`);
}
