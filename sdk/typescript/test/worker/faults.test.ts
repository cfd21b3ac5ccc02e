// What only TypeScript adds to the faults of `tests/conformance/`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { App, AssignmentLostError, ReplacedError } from "../../src/index.js";
import { loggerOf } from "../../src/worker/logger.js";
import { eventually } from "../support/database.js";
import { startSilenceableRelay } from "../support/routes.js";
import { HandlerBarrier, outcomesOf, textOf, workerFixture } from "../support/worker.js";

test("a handler that ignores its signal is abandoned, unless it holds devices", async (t) => {
  const { app, work } = await workerFixture(t);
  const barrier = new HandlerBarrier();
  const refusals: unknown[] = [];
  const deaf = app.job("deaf", async (_, { saveCheckpoint }) => {
    await barrier.pass();
    await saveCheckpoint("late", 1).catch((error) => refusals.push(error));
    throw new Error("late");
  });
  const quick = app.job("quick", () => "done");
  const worker = await work({ slots: 2, killAfter: 0, devices: { gpu: ["0"] } });
  const [plain, withGpu] = [await deaf.enqueue(), await deaf.enqueue(undefined, { resources: { gpu: 1 } })];
  await barrier.reached(2);
  await Promise.all([plain.cancel(), withGpu.cancel()]);
  await assert.rejects(plain.wait(), { state: "cancelled" });
  await eventually("it warns", () => worker.said.some((message) => message.includes("keeps its devices")));
  assert.equal(await (await quick.enqueue()).wait(), "done");
  assert.equal((await withGpu.read()).state, "running");
  barrier.open();
  await assert.rejects(withGpu.wait(), { state: "cancelled" });
  await eventually("the late write is refused", () => refusals[0] instanceof AssignmentLostError);
});

test("a handler that blocks the event loop keeps its worker, and can read its stop", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  await sql("select slotwise.configure_pool('default', unhealthy_after => '1s', evict_after => '3s')");
  const spin = app.job("spin", { maxAttempts: 1, timeout: "5 seconds" }, (_, context) => {
    while (!context.stopReason) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    context.log(context.stopReason);
    throw new Error("stopped");
  });
  const worker = await work();
  const job = await spin.enqueue();
  await assert.rejects(job.wait());
  assert.equal(await textOf(job.logs()), "timed_out\n");
  assert.deepEqual(await outcomesOf(job), ["timed_out"]);
  assert.ok(!worker.said.includes("evicted; registering again"));
});

test("a checkpoint does not wait out its time limit on the pool's silent connections", async (t) => {
  const fixture = await workerFixture(t);
  const relay = await startSilenceableRelay(fixture);
  const app = new App(relay.url);
  fixture.defer(() => app.close());
  app.job("save", async (_, { saveCheckpoint, checkpoint }) => {
    await Promise.all(["a", "b", "c"].map((name) => saveCheckpoint(name, "before")));
    relay.silence();
    await saveCheckpoint("a", "after");
    return checkpoint("a");
  });
  const errors: unknown[] = [];
  const logger = loggerOf((_, message, fields) => message.includes("save a checkpoint") && errors.push(fields?.error));
  const shutdown = new AbortController();
  const ended = app.runWorker({ logger, forceSignal: shutdown.signal });
  fixture.defer(() => {
    shutdown.abort();
    return ended;
  });
  assert.equal(await (await fixture.app.enqueue("save")).wait(), "after");
  assert.match(errors.join(), /terminated unexpectedly/);
  assert.doesNotMatch(errors.join(), /timeout/);
});

test("a handler hears of a shutdown before its grace period", async (t) => {
  const { app, work } = await workerFixture(t);
  let isWaiting = false;
  const wait = app.job("wait", async (_, { shutdownSignal, signal }) => {
    isWaiting = true;
    await once(shutdownSignal, "abort");
    signal.throwIfAborted();
  });
  const worker = await work({ gracePeriod: 600_000 });
  const job = await wait.enqueue();
  await eventually("it starts", () => isWaiting);
  await worker.shutDown();
  assert.deepEqual(await outcomesOf(job), ["completed"]);
});

test("a worker that is replaced rejects with its own error", async (t) => {
  const { app, work } = await workerFixture(t);
  app.job("idle", () => {});
  const replaced = assert.rejects((await work()).ended, ReplacedError);
  await work();
  await replaced;
});
