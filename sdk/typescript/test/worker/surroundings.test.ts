/** What a worker makes of the database, the pool and the event loop that it is given. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Socket } from "node:net";
import { test } from "node:test";
import { Client, Pool } from "pg";
import { slotwiseBinary } from "../../src/binary.js";
import { App } from "../../src/index.js";
import { copyForThread } from "../../src/worker/heartbeat/thread.js";
import { partsOf, startPooler } from "../support/routes.js";
import { HandlerBarrier, untilStopped, workerFixture } from "../support/worker.js";

test("behind a transaction-mode pooler a worker polls and names the flag, and only there", async (t) => {
  const fixture = await workerFixture(t);
  const pooled = new App(await startPooler(fixture));
  fixture.defer(() => pooled.close());
  for (const [kind, app] of Object.entries({ pooled, direct: fixture.app })) {
    const greet = app.job(kind, () => "hello");
    const { said } = await fixture.work({ name: kind }, app);
    assert.equal(await (await greet.enqueue()).wait(), "hello");
    assert.equal(said.join().includes("--poll-only"), app === pooled);
  }
  const listening = () => pooled.database.query("select pg_listening_channels()", []);
  assert.deepEqual([...(await listening()), ...(await listening())], []);
});

test("a worker's calls are read committed, whatever the database prefers", async (t) => {
  const { app, url, sql, work } = await workerFixture(t);
  await sql(`
    alter database ${partsOf(url).database} set default_transaction_isolation = serializable;
    create table seen (isolation text);
    create function note() returns trigger language plpgsql as
      'begin insert into public.seen values (current_setting(''transaction_isolation'')); return null; end';
    create trigger note after insert on slotwise.history for each row execute function note()`);
  const greet = app.job("greet", () => "hello");
  await work();
  await (await greet.enqueue()).wait();
  assert.deepEqual(await sql("select * from seen"), [{ isolation: "read committed" }]);
});

test("a pool with a stream of its own has its heartbeats on the event loop, and is warned", async (t) => {
  const { url, work, defer } = await workerFixture(t);
  const pool = new Pool({ ...partsOf(url), stream: () => new Socket() });
  defer(() => pool.end());
  const app = new App({ pool });
  const barrier = new HandlerBarrier();
  const hang = app.job("hang", (_, context) => Promise.race([barrier.pass(), untilStopped(context)]));
  const { said } = await work({}, app);
  const job = await hang.enqueue();
  await barrier.reached();
  await job.cancel();
  await assert.rejects(job.wait(), { state: "cancelled" });
  assert.match(said.join(), /heartbeats run on the event loop/);
});

test("the thread of heartbeats gets the key of a client certificate, which pg hides", () => {
  const config = { ssl: { cert: "certificate", key: "private" } };
  new Client(config);
  assert.deepEqual(Object.keys(config.ssl), ["cert"]);
  assert.deepEqual(copyForThread(config)?.ssl, { cert: "certificate", key: "private" });
});

test("a handler that blocks is reported before the next one starts", async (t) => {
  const { app, url, work } = await workerFixture(t);
  const block = app.job("block", () => {
    const flags = ["jobs", "--state", "completed", "--json", "--database-url", url];
    const listed = execFileSync(slotwiseBinary(), flags, { encoding: "utf8" });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    return listed.match(/"block"/g)?.length ?? 0;
  });
  const jobs = await block.enqueueMany([undefined, undefined, undefined]);
  await work({ slots: 3 });
  assert.deepEqual(await Promise.all(jobs.map((job) => job.wait())), [0, 1, 2]);
});

test("a handler knows its batch and the one that it waited for", async (t) => {
  const { app, work } = await workerFixture(t);
  const crawl = app.job("crawl", async (depth: number, { batch }): Promise<number> => {
    if (depth < 2) await app.enqueue("crawl", depth + 1, { batch });
    return depth;
  });
  const gather = app.job("gather", async (_, { afterBatch, batchResults }) => {
    const results = [];
    for await (const { result } of batchResults()) results.push(result);
    return { afterBatch, results };
  });
  await crawl.enqueue(0, { batch: "site" });
  const waiter = await gather.enqueue(undefined, { afterBatch: "site" });
  const { said } = await work();
  assert.deepEqual(await waiter.wait(), { afterBatch: "site", results: [0, 1, 2] });

  await assert.rejects((await gather.enqueue(undefined, { maxAttempts: 1 })).wait(), /waited for no batch/);
  assert.ok(said.includes("an attempt failed"));
});
