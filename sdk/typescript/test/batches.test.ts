import assert from "node:assert/strict";
import { test } from "node:test";
import { collect, workerByHand } from "./support/by-hand.js";
import { fixture } from "./support/database.js";

test("a batch is waited for, and its waiters run as runIf says", async (t) => {
  const db = await fixture(t, { scheduler: true });
  const { app } = db;
  const worker = await workerByHand(db, ["embed", "clean_up"]);
  await app.job<number>("embed").enqueueMany([1, 2], { batch: "index" });
  const merge = await app.enqueue("merge", {}, { afterBatch: "index" });
  const cleanUp = await app.enqueue("clean_up", {}, { afterBatch: "index", runIf: "failed" });
  const ended = app.batches.wait("index");

  await (await worker.receive())("complete", "7");
  await (await worker.receive())("fail", "too long", false);
  const batch = await ended;
  assert.deepEqual([batch.total, batch.completed, batch.failed], [2, 1, 1]);
  assert.deepEqual(await app.batches.list(), [batch]);
  const results = await collect(app.batches.results("index"));
  assert.deepEqual(new Set(results.map((job) => job.result ?? job.error)), new Set([7, "too long"]));

  await assert.rejects(merge.wait(), { state: "cancelled" });
  await (await worker.receive())("complete", "true");
  assert.equal(await cleanUp.wait(), true);
});

test("a large batch is read in pages, filtered by and cancelled", async (t) => {
  const { app } = await fixture(t);
  const jobs = await app.job<number>("embed").enqueueMany(Array(1001).keys(), { batch: "large" });
  await app.enqueue("embed", 0);
  const results = await collect(app.batches.results("large"));
  assert.deepEqual(
    results.map((job) => job.jobId),
    jobs.map((job) => job.id),
  );
  assert.equal(await app.batches.cancel("large"), 1001);
  assert.equal((await app.batches.read("large")).cancelled, 1001);
  assert.equal(await app.jobs.retry({ batch: "large", finishedAfter: new Date(0), maxCount: 5 }), 5);
  await assert.rejects(app.batches.read("other"), { name: "NotFoundError" });
});
