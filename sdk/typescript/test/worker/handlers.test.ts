import assert from "node:assert/strict";
import { test } from "node:test";
import { drizzle } from "drizzle-orm/node-postgres";
import { Kysely, PostgresDialect } from "kysely";
import { Pool } from "pg";
import { z } from "zod";
import { App, type Connection, InvalidArgumentError, NotMigratedError } from "../../src/index.js";
import { eventually, fixture } from "../support/database.js";
import { partsOf, startPasswordRelay } from "../support/routes.js";
import { HandlerBarrier, outcomesOf, textOf, workerFixture } from "../support/worker.js";

const TWICE = { maxAttempts: 2, retryDelay: 0 };

test("each way to end a handler has its outcome", async (t) => {
  const { app, work } = await workerFixture(t);
  const echo = app.job("echo", (payload: { big: bigint }) => payload);
  const flaky = app.job("flaky", TWICE, (_, { attempt }) => {
    if (attempt === 1) throw new Error("outer\0", { cause: new RangeError("inner") });
  });
  const hopeless = app.job("hopeless", TWICE, (_, { giveUp }) => giveUp("no such user"));
  const sleepy = app.job("sleepy", { maxAttempts: 1 }, (delay: number | string, context) =>
    context.attempt === 1 ? context.snooze(delay) : "awake",
  );
  const busy = app.job("busy", { maxAttempts: 1 }, (_, context) => context.attempt > 1 || context.backpressure());
  app.job("checked", { maxAttempts: 1, schema: z.object({ to: z.string() }) }, () => {});
  await work({ slots: 4 });

  assert.deepEqual(await (await echo.enqueue({ big: 2n ** 64n + 1n })).wait(), { big: 2n ** 64n + 1n });
  const retried = await flaky.enqueue();
  assert.equal(await retried.wait(), null);
  assert.match((await retried.attempts())[0]?.error ?? "", /^Error: outer\ufffd\n.*Caused by: RangeError: inner/s);
  const givenUp = await hopeless.enqueue();
  await assert.rejects(givenUp.wait(), { error: "no such user" });
  assert.deepEqual(await outcomesOf(givenUp), ["failed"]);
  assert.equal(await (await sleepy.enqueue(1)).wait(), "awake");
  await assert.rejects((await sleepy.enqueue("soon")).wait(), /cannot be snoozed.*soon/);
  const later = await sleepy.enqueue("1 hour");
  await eventually("it snoozes", async () => (await later.read()).state === "scheduled");
  const unchecked = new App({ pool: app.database.pool });
  await assert.rejects((await unchecked.enqueue("checked", { to: 7 }, { maxAttempts: 1 })).wait(), /payload\.to/);
  const handedBack = await busy.enqueue();
  await eventually("it is handed back", async () => (await outcomesOf(handedBack))[0] === "released");
});

test("a result that cannot be stored fails its job for good, and no other of its list", async (t) => {
  const { app, work } = await workerFixture(t);
  const barrier = new HandlerBarrier();
  const results = ["\0", Number.NaN, "x".repeat(17 << 20), ...Array.from({ length: 30 }, (_, n) => `"{${n}}\\`)];
  const pick = app.job("pick", TWICE, (index: number) => barrier.pass().then(() => results[index]));
  await work({ slots: results.length });
  const jobs = await pick.enqueueMany(results.keys());
  await barrier.reached(results.length);
  barrier.open();

  const ends = await Promise.all(jobs.map((job) => job.wait().catch((error) => error)));
  assert.deepEqual(ends.slice(3), results.slice(3));
  assert.match(ends.slice(0, 3).join("\n"), /cannot be stored.*\n.*NaN.*\n.*the limit is/);
  assert.equal(barrier.arrived, results.length);
});

test("prefetched jobs each run once, and never more at once than the slots", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  const seen: number[] = [];
  let [running, most] = [0, 0];
  const count = app.job("count", async (n: number) => {
    most = Math.max(most, ++running);
    await new Promise(setImmediate);
    running--;
    seen.push(n);
  });
  await count.enqueueMany(Array(3000).keys());
  await work({ slots: 7, prefetch: 1000 });
  await eventually("all complete", async () => !(await sql("select from slotwise.jobs where state <> 'completed'"))[0]);
  assert.deepEqual([seen.length, new Set(seen).size, most], [3000, 3000, 7]);
});

test("the context has the attempt, its devices, its gang and its parents' results", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  const members: unknown[] = [];
  const parent = app.job("parent", () => 2n ** 60n);
  const child = app.job("child", async (_, context) => {
    const { id, kind, queue, attempt, attemptsLeft, worker, metadata, deadline, devices, member, peers } = context;
    await context.setLabels({ warm: true });
    const parents = [...(await context.parentResults())];
    const isDeadlineAhead = Number(deadline) > Date.now();
    return [id, kind, queue, attempt, attemptsLeft, worker, metadata, isDeadlineAhead, devices, member, peers, parents];
  });
  const gang = app.job("gang", { gang: 2 }, (_, { member = -1, peers }) => {
    members[member] = peers.map(({ worker, address, host }) => [worker, address, host]);
  });
  await work({ slots: 2, devices: { gpu: ["a"] }, address: "node-1:80" });

  const first = await parent.enqueue();
  const options = { queue: "q", maxAttempts: 3, metadata: { a: 1 }, timeout: "1 hour", resources: { gpu: 1 } };
  const job = await child.enqueue(undefined, { ...options, dependsOn: [first] });
  const parents = [[first.id, 2n ** 60n]];
  assert.deepEqual(await job.wait(), [
    job.id,
    "child",
    "q",
    1,
    2,
    "w",
    { a: 1 },
    true,
    { gpu: ["a"] },
    null,
    [],
    parents,
  ]);
  assert.deepEqual(await sql("select labels from slotwise.workers"), [{ labels: { warm: true } }]);
  await (await gang.enqueue()).wait();
  assert.deepEqual(members, Array(2).fill(Array(2).fill(["w", "node-1:80", "node-1"])));
});

test("a job that waits for a batch reads all of its results, over several pages", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  app.job("part", (n: number, { giveUp }) => (n === 1 ? giveUp("bad part") : n));
  const total = app.job("total", async (_, { batchResults }) => {
    const found = { sum: 0, errors: [] as string[] };
    for await (const { result, error, state } of batchResults<number>("parts")) {
      found.sum += result ?? 0;
      if (state === "failed") found.errors.push(error ?? "");
    }
    return found;
  });
  await sql("select slotwise.enqueue('part', to_jsonb(n), batch => 'parts') from generate_series(1, 1100) n");
  await sql("select slotwise.enqueue($1, after_batch => 'parts', run_if => 'ended')", total.kind);
  await work({ slots: 500 });
  const finished = "select result from slotwise.jobs where kind = 'total' and finished_at is not null";
  const { result } = await eventually("the total is there", async () => (await sql(finished))[0]);
  assert.deepEqual(result, { sum: (1100 * 1101) / 2 - 1, errors: ["bad part"] });
});

test("a completion in the handler's transaction stands or falls with it", async (t) => {
  const { app, url, sql, work, defer } = await workerFixture(t);
  const pool = new Pool({ connectionString: url });
  defer(() => pool.end());
  await sql("create table credit (attempt int)");
  const credit = app.job("credit", TWICE, async (_, { attempt, log, completeIn }) => {
    const client = await pool.connect();
    await client.query("begin");
    await client.query("insert into credit values ($1)", [attempt]);
    log("crediting");
    await completeIn(client, "credited");
    await client.query(attempt === 1 ? "rollback" : "commit");
    client.release();
    return "ignored";
  });
  await work();
  const job = await credit.enqueue();
  assert.equal(await job.wait(), "credited");
  assert.deepEqual(await sql("select attempt from credit"), [{ attempt: 2 }]);
  assert.match((await job.attempts())[0]?.error ?? "", /did not commit/);
  assert.equal(await textOf(job.logs()), "crediting\ncrediting\n");
});

test("a handler completes in a transaction of Drizzle or Kysely, and loses that to a rollback", async (t) => {
  const { app, work } = await workerFixture(t);
  const { pool } = app.database;
  const libraries = {
    drizzle: (body: (transaction: Connection) => Promise<string>) => drizzle(pool).transaction(body),
    kysely: (body: (transaction: Connection) => Promise<string>) =>
      new Kysely({ dialect: new PostgresDialect({ pool }) }).transaction().execute(body),
  };
  const job = app.job("job", TWICE, (library: keyof typeof libraries, { attempt, completeIn, saveCheckpoint }) =>
    libraries[library](async (transaction) => {
      await saveCheckpoint(`attempt ${attempt}`, true, { connection: transaction });
      const result = await completeIn(transaction, `${library} ${attempt}`);
      if (attempt === 1) throw new Error("roll back");
      return result;
    }),
  );
  await work();
  for (const library of ["drizzle", "kysely"] as const) {
    const enqueued = await job.enqueue(library);
    assert.equal(await enqueued.wait(), `${library} 2`);
    assert.deepEqual(await enqueued.checkpoints(), { "attempt 2": true });
  }
});

test("a report whose assignment is locked holds up no other", async (t) => {
  const { app, work, defer } = await workerFixture(t);
  const connection = await app.database.pool.connect();
  defer(() => connection.release(true));
  await connection.query("begin");
  const hasty = app.job("hasty", (_, { completeIn }) => completeIn(connection, "late"));
  const quick = app.job("quick", () => "done");
  await work({ prefetch: 1 });
  const [locked, other] = [await hasty.enqueue(), await quick.enqueue()];
  assert.equal(await other.wait(), "done");
  await connection.query("commit");
  assert.equal(await locked.wait(), "late");
});

test("hooks and middleware run in order, round the worker and round each handler", async (t) => {
  const { app, sql, work } = await workerFixture(t);
  const events: unknown[] = [];
  const live = async () => (await sql("select from slotwise.workers where status <> 'offline'")).length;
  app.onStartup(async ({ name, devices }) => events.push(["startup", name, devices, await live()]));
  app.onShutdown(async () => events.push(["shutdown", await live()]));
  app.onShutdown(() => Promise.reject(new Error("broken")));
  app.aroundRun(async (payload, { kind }, next) => `${kind}(${await next(payload)})`);
  app.aroundRun((payload, _, next) => next(Number(payload) + 1));
  const double = app.job("double", (n: number) => n * 2);
  const worker = await work({ devices: { gpu: ["0"] } });
  assert.equal(await (await double.enqueue(1)).wait(), "double(4)");
  await worker.shutDown();
  assert.deepEqual(events, [
    ["startup", "w", { gpu: ["0"] }, 0],
    ["shutdown", 0],
  ]);
  assert.ok(worker.said.includes("a shutdown hook failed"));
});

test("a worker that cannot start says why", async (t) => {
  const { app } = await fixture(t);
  await assert.rejects(app.runWorker(), /no job with a handler/);
  app.job("a", () => {});
  await assert.rejects(app.runWorker({ kinds: ["b"] }), /"b" has no handler/);
  await assert.rejects(app.runWorker({ slots: 0, prefetch: 1 }), /slots: must be/);
  await assert.rejects(app.runWorker({ gracePeriod: "10s" as never }), /gracePeriod: must be/);
  await assert.rejects(app.runWorker({ concurrency: 2 } as never), /concurrency: .* no such option/);
  await assert.rejects(app.runWorker({ resources: { memory: "lots" } }), InvalidArgumentError);
  const empty = await fixture(t, { migrated: false });
  empty.app.job("a", () => {});
  await assert.rejects(empty.app.runWorker(), NotMigratedError);
});

test("a worker takes its settings from a pool, also a password that a function gives", async (t) => {
  const base = await workerFixture(t);
  const { work, defer } = base;
  const pool = new Pool({ ...partsOf(await startPasswordRelay(base, "secret")), password: async () => "secret" });
  defer(() => pool.end());
  const app = new App({ pool });
  const greet = app.job("greet", () => "hello");
  await work({}, app);
  assert.equal(await (await greet.enqueue()).wait(), "hello");
});
