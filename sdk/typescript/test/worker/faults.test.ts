import assert from "node:assert/strict";
import { test } from "node:test";
import { App, AssignmentLostError, ReplacedError } from "../../src/index.js";
import { eventually } from "../support/database.js";
import { startPooler, startRelay } from "../support/routes.js";
import { Gate, outcomesOf, textOf, untilStopped, workerFixture } from "../support/worker.js";

test("a handler hears why it must stop, and a job that has not started never does", async (t) => {
  const { app, work } = await workerFixture(t);
  const started: string[] = [];
  const wait = app.job("wait", { maxAttempts: 1 }, async (name: string, context) => {
    started.push(name);
    await untilStopped(context).finally(() => context.log(context.stopReason, context.signal.reason.reason));
  });
  await work({ prefetch: 1 });
  const [running, held] = [await wait.enqueue("running"), await wait.enqueue("held")];
  await eventually("both are assigned", async () => started[0] && (await held.read()).state === "running");
  for (const job of [held, running]) {
    await job.cancel();
    await assert.rejects(job.wait(), { state: "cancelled" });
  }
  const slow = await wait.enqueue("slow", { timeout: "1 second" });
  await assert.rejects(slow.wait(), { state: "failed" });
  assert.deepEqual(started, ["running", "slow"]);
  assert.equal(await textOf(running.logs()), "cancelled cancelled\n");
  assert.equal(await textOf(slow.logs()), "timed_out timed_out\n");
});

test("a handler that ignores its signal is abandoned, unless it holds devices", async (t) => {
  const { app, work } = await workerFixture(t);
  const gate = new Gate();
  const refusals: unknown[] = [];
  const deaf = app.job("deaf", async (_, { saveCheckpoint }) => {
    await gate.pass();
    await saveCheckpoint("late", 1).catch((error) => refusals.push(error));
    throw new Error("late");
  });
  const quick = app.job("quick", () => "done");
  const worker = await work({ slots: 2, killAfter: 0, devices: { gpu: ["0"] } });
  const [plain, withGpu] = [await deaf.enqueue(), await deaf.enqueue(undefined, { resources: { gpu: 1 } })];
  await gate.reached(2);
  await Promise.all([plain.cancel(), withGpu.cancel()]);
  await assert.rejects(plain.wait(), { state: "cancelled" });
  await eventually("it warns", () => worker.said.some((message) => message.includes("keeps its devices")));
  assert.equal(await (await quick.enqueue()).wait(), "done");
  assert.equal((await withGpu.read()).state, "running");
  gate.open();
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

test("a shutdown lets jobs finish, and then hands the rest back with no attempt used", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  const gate = new Gate();
  const job = app.job("job", { maxAttempts: 1 }, async (manner: string, context) => {
    context.shutdownSignal.addEventListener("abort", gate.open);
    await gate.pass();
    if (manner === "stops")
      await untilStopped(context).finally(() => context.saveCheckpoint("why", context.stopReason));
    if (manner === "deaf") await new Promise(() => {});
  });
  const worker = await work({ slots: 3, prefetch: 1, gracePeriod: 100 });
  const jobs = await job.enqueueMany(["finishes", "stops", "deaf", "held"]);
  await gate.reached(3);
  await worker.shutDown();
  const outcomes = await Promise.all(jobs.map(async (each) => (await outcomesOf(each))[0]));
  assert.deepEqual(outcomes, ["completed", "released", "released", "released"]);
  assert.deepEqual(await jobs[1]?.checkpoints(), { why: "shutting_down" });
  assert.deepEqual(await sql("select status from slotwise.workers"), [{ status: "offline" }]);
  assert.equal(gate.arrived, 3);
});

test("an evicted worker stops its handlers and registers again, and a replaced one fails", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  const reasons: unknown[] = [];
  const wait = app.job("wait", { retryDelay: 0 }, async (_, context) => {
    if (reasons.push("started") === 1) await untilStopped(context).finally(() => reasons.push(context.stopReason));
  });
  const worker = await work();
  const job = await wait.enqueue();
  await eventually("it starts", () => reasons.length);
  await sql("select slotwise.evict_worker('w')");
  await job.wait();
  assert.deepEqual(reasons, ["started", "evicted", "started"]);
  await work();
  await assert.rejects(worker.ended, ReplacedError);
});

test("a worker that is taken over finishes its job and returns", async (t) => {
  const { app, work } = await workerFixture(t);
  const gate = new Gate();
  const long = app.job("long", () => gate.pass());
  const old = await work();
  const job = await long.enqueue();
  await gate.reached();
  await work({ takeOver: true });
  await eventually("it hears", () => old.said.some((message) => message.startsWith("taken over")));
  gate.open();
  await old.ended;
  assert.deepEqual(await outcomesOf(job), ["completed"]);
  await (await long.enqueue()).wait();
});

test("jobs run once through lost replies, an outage and silent connections", async (t) => {
  const fixture = await workerFixture(t);
  const relay = await startRelay(fixture);
  const app = new App(relay.url);
  fixture.defer(() => app.close());
  let [gate, runs] = [new Gate(), 0];
  app.job("job", async (_, { log, saveCheckpoint }) => {
    runs++;
    log("before");
    await gate.pass();
    log("after");
    await saveCheckpoint("saved", true);
  });
  const worker = await fixture.work({}, app);
  const runThrough = async (fault: () => Promise<unknown>) => {
    [gate, runs] = [new Gate(), 0];
    const job = await fixture.app.enqueue("job");
    await gate.reached();
    await fault();
    await job.wait();
    assert.deepEqual([runs, await outcomesOf(job), await textOf(job.logs())], [1, ["completed"], "before\nafter\n"]);
  };

  await runThrough(() => {
    const calls = ["receive", "append_log", "save_checkpoint", "complete_many"];
    const lost = calls.map((name) => relay.loseReplyTo(`slotwise.${name}(`));
    gate.open();
    return Promise.all(lost);
  });
  await runThrough(async () => {
    worker.said.length = 0;
    relay.cut();
    gate.open();
    await eventually("it notices", () => worker.said.includes("cannot save a checkpoint; trying again"));
    relay.restore();
  });
  await runThrough(async () => {
    await app.close();
    relay.silence();
    gate.open();
  });
});

test("a worker polls through a transaction-mode pooler", async (t) => {
  const fixture = await workerFixture(t);
  const app = new App(await startPooler(fixture));
  fixture.defer(() => app.close());
  const square = app.job("square", (n: number, { log, step }) => {
    log(n);
    return step("square", () => n * n);
  });
  const worker = await fixture.work({ slots: 4, pollOnly: true }, app);
  const jobs = await square.enqueueMany([1, 2, 3, 4, 5, 6]);
  assert.deepEqual(await Promise.all(jobs.map((job) => job.wait())), [1, 4, 9, 16, 25, 36]);
  const listening = "select pg_listening_channels()";
  assert.deepEqual([...(await app.database.query(listening, [])), ...(await app.database.query(listening, []))], []);
  await worker.shutDown();
  assert.equal(worker.said.at(-1), "deregistered");
});
