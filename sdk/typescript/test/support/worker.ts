import { once } from "node:events";
import type { TestContext } from "node:test";
import type { App, Context, WorkerOptions } from "../../src/index.js";
import { loggerOf } from "../../src/worker/logger.js";
import { eventually, type Fixture, fixture } from "./database.js";

export interface RunningWorker {
  /** The worker's own messages so far. */
  said: string[];
  ended: Promise<void>;
  shutDown(): Promise<void>;
  force(): Promise<void>;
}

export interface WorkerFixture extends Fixture {
  /** Starts a worker, which the test's end forces to leave, and waits until it has registered. */
  work(options?: WorkerOptions, app?: App): Promise<RunningWorker>;
}

export async function workerFixture(t: TestContext): Promise<WorkerFixture> {
  const base = await fixture(t, { scheduler: true });
  const work = async (options: WorkerOptions = {}, app = base.app) => {
    const [shutdown, force] = [new AbortController(), new AbortController()];
    const said: string[] = [];
    const logger = loggerOf((_, message) => said.push(message));
    const ended = app.runWorker({ name: "w", logger, signal: shutdown.signal, forceSignal: force.signal, ...options });
    const endBy = (controller: AbortController) => () => {
      controller.abort();
      return ended;
    };
    const settled = ended.catch(() => {});
    base.defer(() => {
      force.abort();
      return settled;
    });
    await Promise.race([ended, eventually("the worker registers", () => said.includes("registered"))]);
    return { said, ended, shutDown: endBy(shutdown), force: endBy(force) };
  };
  return { ...base, work };
}

/** Waits for the handler's signal, and throws its reason. */
export async function untilStopped({ signal }: Context): Promise<never> {
  if (!signal.aborted) await once(signal, "abort");
  throw signal.reason;
}

/** Holds handlers until a test lets them pass. */
export class HandlerBarrier {
  arrived = 0;
  open = () => {};
  readonly #opened = new Promise<void>((resolve) => {
    this.open = resolve;
  });

  pass(): Promise<void> {
    this.arrived++;
    return this.#opened;
  }

  async reached(times = 1): Promise<void> {
    await eventually(`${times} handlers are at the barrier`, () => this.arrived >= times);
  }
}

export async function textOf(logs: AsyncIterable<{ text: string }>): Promise<string> {
  let text = "";
  for await (const chunk of logs) text += chunk.text;
  return text;
}

export async function outcomesOf(job: { attempts(): Promise<{ outcome: string | null }[]> }) {
  return (await job.attempts()).map(({ outcome }) => outcome);
}
