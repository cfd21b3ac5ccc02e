import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { Client } from "pg";
import { collect, workerByHand } from "./support/by-hand.js";
import { eventually, fixture } from "./support/database.js";

test("wait outlasts a retry and returns the result, or throws how the job ended", async (t) => {
  const db = await fixture(t, { scheduler: true });
  const worker = await workerByHand(db, ["add"]);
  const { signal } = new AbortController();
  const job = await db.app.enqueue("add", {}, { retryDelay: 1 });
  const result = job.wait({ signal });
  await (await worker.receive())("fail", "first try");
  await (await worker.receive())("complete", "[9007199254740993]");
  assert.deepEqual(await result, [9007199254740993n]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
  assert.deepEqual(
    (await job.attempts()).map((attempt) => attempt.outcome),
    ["failed", "completed"],
  );

  const doomed = await db.app.enqueue("add");
  await (await worker.receive())("fail", "out of memory", false);
  await assert.rejects(doomed.wait(), {
    name: "NotCompletedError",
    jobId: doomed.id,
    state: "failed",
    error: "out of memory",
  });
  await assert.rejects(db.app.jobs.byId(404).wait(), { name: "NotFoundError" });
});

test("a signal or a time-out ends a wait, and leaves the job", async (t) => {
  const { app } = await fixture(t);
  const job = await app.enqueue("never");
  const controller = new AbortController();
  const waiting = job.wait({ signal: controller.signal });
  controller.abort(new Error("the user left"));
  await assert.rejects(waiting, /the user left/);
  await assert.rejects(job.wait({ signal: controller.signal }), /the user left/);
  await assert.rejects(job.wait({ timeout: 30 }), { name: "TimeoutError" });
  await assert.rejects(collect(job.logs({ follow: true, timeout: 30 })), { name: "TimeoutError" });
  assert.equal((await job.read()).state, "queued");
});

test("wait outlasts a connection that is cut during its statement", async (t) => {
  const { app, sql, url, defer } = await fixture(t);
  const job = await app.enqueue("never");
  const blocker = new Client(url);
  await blocker.connect();
  defer(() => blocker.end());
  await blocker.query("begin; lock slotwise.job");
  const ended = assert.rejects(job.wait(), { state: "cancelled" });
  const cut = `select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and wait_event_type = 'Lock'`;
  await eventually("the wait is cut", async () => (await sql(cut)).length > 0);
  await blocker.query("rollback");
  await job.cancel({ connection: blocker });
  await ended;
});

test("a log is read in pages, filtered, and followed to the job's end", async (t) => {
  const db = await fixture(t, { scheduler: true });
  const worker = await workerByHand(db, ["train"]);
  const job = await db.app.enqueue("train", {}, { retryDelay: 1 });
  const followed = collect(job.logs({ follow: true }));
  const text = (chunks: { text: string }[]) => chunks.map((chunk) => chunk.text).join("");

  const first = await worker.receive();
  const lines = Array.from({ length: 210 }, (_, line) => `${line}\n`);
  for (const [index, line] of lines.entries()) await first("append_log", line, index + 1);
  await first("save_checkpoint", "epoch", "3");
  const soFar = await collect(job.logs());
  assert.equal(text(soFar), lines.join(""));
  await first("fail", "again");
  const second = await worker.receive();
  await second("append_log", "done\n", 1);
  await second("complete", null);

  assert.equal(text(await followed), `${lines.join("")}done\n`);
  assert.equal(text(await collect(job.logs({ attempt: 2 }))), "done\n");
  assert.equal(text(await collect(job.logs({ after: soFar.at(-1)?.chunk }))), "done\n");
  assert.deepEqual(await job.checkpoints(), { epoch: 3 });
  assert.equal(await job.wait(), null);
});
