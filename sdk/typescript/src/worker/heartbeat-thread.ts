// Runs as a thread of its own for one life of a worker, so that a handler which blocks does not get it evicted.

import { setTimeout as sleep } from "node:timers/promises";
import { workerData } from "node:worker_threads";
import type { FromThread, ThreadData, ToThread } from "./heartbeat.js";
import { isRefusedValue, Link, sqlState } from "./link.js";
import { loggerOf } from "./logger.js";
import { HEARTBEAT, idsIn, STOPS } from "./statements.js";
import { Backoff, resolvesWithin, Wakeup } from "./timing.js";

/** Stands in for `next_in` until the first answer. */
const FIRST_INTERVAL_MS = 500;
const SHORTEST_HEAD_START_MS = 200;
/** A stream of stops shares its heartbeats. */
const SHORTEST_GAP_MS = 10;
/** No access, no schema, no function. */
const LASTING_ERRORS = ["42501", "3F000", "42883"];

type Answer = [status: string, stop: string, nextIn: string, takenOver: "t" | "f", epoch: string];

const { worker, config, asksForPassword, port } = workerData as ThreadData;
const post = (message: FromThread) => port.postMessage(message);
const logger = loggerOf((level, message, fields) => post({ type: "log", level, message, fields }));
const beatNow = new Wakeup();
const awaitingPassword: ((password: string) => void)[] = [];

if (asksForPassword) {
  config.password = () => {
    post({ type: "password" });
    return new Promise((resolve) => awaitingPassword.push(resolve));
  };
}

let link = new Link(config);
let intervalMs = FIRST_INTERVAL_MS;
let usage: string | null = null;

port.on("message", (message: ToThread) => {
  if (message.type === "beat") beatNow.wake();
  else if (message.type === "usage") usage = message.usage;
  else awaitingPassword.shift()?.(message.password);
});

async function sendOn(chosen: Link): Promise<{ link: Link; answer: Answer }> {
  const [answer] = await chosen.query<Answer>(HEARTBEAT, [worker, usage]);
  return { link: chosen, answer: answer as Answer };
}

/**
 * A slow server and a dead connection look alike. So the first call keeps waiting while new connections race it:
 * a short time limit alone would never reach a slow server, and a long one would get the worker evicted.
 */
async function send(): Promise<Answer> {
  const headStart = Math.max(intervalMs / 2, SHORTEST_HEAD_START_MS);
  const first = sendOn(link);
  for (let limit = headStart * 3; !(await resolvesWithin(headStart, first)); ) {
    const spare = new Link(config);
    const second = sendOn(spare).catch(() => undefined);
    const race = Promise.race([first, second]);
    let won: Awaited<typeof race>;
    try {
      if (await resolvesWithin(limit, race)) won = await race;
      else limit *= 2;
    } finally {
      if (won?.link !== spare) spare.close();
    }
    if (won?.link === spare) {
      logger.warn("a connection to the database went silent, and was replaced");
      link.close();
      link = spare;
      post({ type: "reset" });
      return won.answer;
    }
  }
  return (await first).answer;
}

/** Usage that is refused must not cost the worker its life. */
async function beat(): Promise<Answer> {
  try {
    return await send();
  } catch (error) {
    if (usage === null || !isRefusedValue(error)) throw error;
    logger.warn("the measured usage was refused", { error: String(error) });
    usage = null;
    return await send();
  }
}

/** Without an answer, the assignments are stopped all the same. */
async function withReasons(assignments: string[]): Promise<[string, string | undefined][]> {
  if (assignments.length === 0) return [];
  const asking = link.query<[string, string]>(STOPS, [worker]).catch((error) => {
    logger.warn("cannot ask why jobs must stop", { error: String(error) });
    return [];
  });
  if (!(await resolvesWithin(Math.max(intervalMs, FIRST_INTERVAL_MS), asking))) link.close();
  const reasons = new Map(await asking);
  return assignments.map((assignment) => [assignment, reasons.get(assignment)]);
}

async function run(): Promise<void> {
  const backoff = new Backoff("send a heartbeat", logger);
  for (;;) {
    try {
      const [status, stop, nextIn, takenOver, epoch] = await beat();
      backoff.succeeded();
      intervalMs = Number(nextIn) * 1000;
      const stops = await withReasons(idsIn(stop));
      post({ type: "answer", status, stops, intervalMs, takenOver: takenOver === "t", epoch });
      if (status === "evicted" || status === "replaced") return;
      // Twice the silence that a pool allows, so that a slow answer is awaited while it can matter.
      link.setTimeLimit(Math.max(intervalMs, FIRST_INTERVAL_MS) * 6);
      await sleep(SHORTEST_GAP_MS);
      await beatNow.wait(Math.max(intervalMs - SHORTEST_GAP_MS, 0));
    } catch (error) {
      const code = sqlState(error);
      if (LASTING_ERRORS.includes(code)) return post({ type: "failed", code, message: (error as Error).message });
      post({ type: "reset" });
      await backoff.failed(error, intervalMs / 2);
    }
  }
}

void run().finally(() => link.close());
