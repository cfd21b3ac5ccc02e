import assert from "node:assert/strict";
import { test } from "node:test";
import { LimitExceededError } from "../../src/index.js";
import { Recorder } from "../../src/worker/recorder/recorder.js";
import { Recording } from "../../src/worker/recorder/recording.js";
import { eventually } from "../support/database.js";
import { HandlerBarrier, textOf, workerFixture } from "../support/worker.js";

test("the log and the progress show while a job runs, and are whole when it ends", async (t) => {
  const { app, work } = await workerFixture(t);
  const barrier = new HandlerBarrier();
  const talk = app.job("talk", { maxAttempts: 1 }, async (_, { log, setProgress }) => {
    log("step %d", 1, { nul: 1 }, "\0🦀");
    setProgress("\0");
    await barrier.pass();
    assert.throws(() => setProgress("x".repeat(9000)), LimitExceededError);
    for (let done = 1; done <= 1000; done++) setProgress({ done });
    log("the end");
  });
  await work();
  const job = await talk.enqueue();
  await eventually("the refusal shows", async () => (await textOf(job.logs())).includes("refused"));
  barrier.open();
  await job.wait();
  assert.match(
    await textOf(job.logs()),
    /^step 1 { nul: 1 } \ufffd🦀\n\[slotwise: the progress was refused.*\nthe end\n$/,
  );
  assert.deepEqual((await job.read()).progress, { done: 1000 });
});

test("a checkpoint past its limit is refused by name, and the job goes on", async (t) => {
  const { app, work } = await workerFixture(t);
  const save = app.job("save", { maxAttempts: 1 }, async (_, context) => {
    const ofSize = (bytes: number) => context.saveCheckpoint("model", "x".repeat(bytes - 2));
    await assert.rejects(ofSize(2 ** 24 + 1), { name: "LimitExceededError", message: /checkpoint/ });
    await ofSize(2 ** 24);
  });
  await work();
  await (await save.enqueue()).wait();
});

test("a flood keeps its start and its end, and a log within its limit keeps all", async (t) => {
  const { app, work } = await workerFixture(t);
  const line = (number: number) => `${number} `.padEnd(999, "x");
  const flood = app.job("flood", (lines: number, { log }) => {
    for (let number = 1; number <= lines; number++) log(line(number));
  });
  await work();
  const [small, large] = [await flood.enqueue(3000), await flood.enqueue(60_000)];
  await Promise.all([small.wait(), large.wait()]);
  assert.ok((await textOf(small.logs())) === Array.from({ length: 3000 }, (_, n) => `${line(n + 1)}\n`).join(""));
  const text = await textOf(large.logs());
  assert.ok(text.startsWith(line(1)) && text.endsWith(`${line(60_000)}\n`) && text.includes("bytes are missing"));
});

test("unsent logs stay within 24 MiB, and every byte is sent in its place or counted as dropped", () => {
  const recorder = new Recorder();
  const recordings = ["1", "2", "3"].map((assignment) => new Recording(assignment));
  const lines = Array.from({ length: 3000 }, (_, number) => `${number}${"é🦀".repeat(number)}\n`);
  for (const line of lines) {
    for (const recording of recordings) recorder.log(recording, line);
    assert.ok(recordings.reduce((sum, { log }) => sum + log.bytes, 0) <= 24 << 20);
  }
  const whole = Buffer.from(lines.join(""));
  const positions = new Map<Recording, number>();
  while (!recorder.isEmpty) {
    for (const write of recorder.takeWrites()) {
      const [start, sent] = [(positions.get(write.recording) ?? 0) + write.dropped, Buffer.from(write.text)];
      assert.ok(whole.subarray(start, start + sent.length).equals(sent));
      positions.set(write.recording, start + sent.length);
      recorder.settle(write);
    }
  }
  assert.deepEqual([...positions.values()], Array(3).fill(whole.length));
});

test("a retry finds the checkpoints and skips the steps of the attempt before", async (t) => {
  const { app, work } = await workerFixture(t);
  let uploads = 0;
  const publish = app.job("publish", { retryDelay: 0 }, async (_, { attempt, step, checkpoint, saveCheckpoint }) => {
    const uploaded = await step("upload", () => ({ count: ++uploads, at: new Date(0) }));
    await step("nothing", () => void uploads++);
    if (attempt > 1) return [uploaded, await checkpoint("kept"), (await checkpoint("undone")) === undefined];
    await saveCheckpoint("kept", 2n ** 70n);
    const connection = await app.database.pool.connect();
    await connection.query("begin");
    await saveCheckpoint("undone", 1, { connection });
    await connection.query("rollback");
    connection.release();
    throw new Error("once");
  });
  await work();
  const result = await (await publish.enqueue()).wait();
  assert.deepEqual([result, uploads], [[{ count: 1, at: new Date(0).toJSON() }, 2n ** 70n, true], 2]);
});
