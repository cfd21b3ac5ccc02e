import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { z } from "zod";
import { App, InvalidPayloadError, type JobOptions } from "../src/index.js";
import { fixture } from "./support/database.js";

test("options are stored alike for one job and for a list", async (t) => {
  const { app, sql } = await fixture(t);
  await sql(`do $$ begin execute format(
    'alter database %1$I set intervalstyle = iso_8601; alter database %1$I set timezone = ''Asia/Kolkata''',
    current_database()); end $$`);
  const parent = await app.enqueue("parent");
  const options = {
    queue: "models",
    priority: -5,
    runAt: new Date("2100-03-04T09:00:00.123Z"),
    requires: "vram>=40",
    prefers: { spot: -50 },
    slots: 2,
    resources: { gpu: 1 },
    stickyKey: "model-a",
    sticky: "soft",
    stickyWait: 1500,
    maxAttempts: 3,
    retryDelay: 0.5,
    retryMaxDelay: 60_000,
    timeout: 90_000,
    scheduleTimeout: 86_400_000,
    concurrencyKey: "gpu",
    concurrencyLimit: 2,
    tenant: "acme",
    metadata: "a string",
    dependsOn: [parent.id],
  } satisfies JobOptions;

  const single = await app.enqueue("embed", [1, "two"], options);
  for (const job of [single, ...(await app.enqueueMany([{ kind: "embed", payload: [1, "two"], ...options }]))]) {
    const row = await job.read();
    assert.deepEqual(row, { ...row, ...options, kind: "embed", payload: [1, "two"] });
  }
});

test("a call's options override the defaults, and undefined does not", async (t) => {
  const { app } = await fixture(t);
  const mail = app.job("mail", { queue: "mail", priority: 1, delay: "1 hour", timeout: Number.POSITIVE_INFINITY });
  const runAt = new Date("2100-01-01");
  const options = { queue: undefined, priority: 2, runAt };
  for (const job of [await mail.enqueue(undefined, options), await app.enqueue("mail", undefined, options)]) {
    const row = await job.read();
    assert.deepEqual([row.queue, row.priority, row.runAt, row.payload], ["mail", 2, runAt, {}]);
  }
});

test("null and strings are payloads", async (t) => {
  const { app } = await fixture(t);
  for (const payload of [null, "7", "", false]) {
    for (const job of [await app.enqueue("a", payload), ...(await app.enqueueMany([{ kind: "a", payload }]))]) {
      assert.equal((await job.read()).payload, payload);
    }
  }
});

test("a list keeps its order, and says which jobs joined a key", async (t) => {
  const { app } = await fixture(t);
  const index = app.job<number>("index");
  const jobs = await app.enqueueMany(["b", "a", "b"].map((uniqueKey, n) => index.with(n, { uniqueKey })));
  assert.deepEqual(
    jobs.map((job) => job.created),
    [true, true, false],
  );
  assert.deepEqual(await Promise.all(jobs.map(async (job) => (await job.read()).payload)), [0, 1, 0]);
  assert.deepEqual(await index.enqueueMany([]), []);
});

test("onConflict changes the waiting job that holds the key", async (t) => {
  const { app } = await fixture(t);
  const reindex = app.job<number>("reindex", { uniqueKey: "doc-7", onConflict: "replace", delay: "1 hour" });
  const first = await reindex.enqueue(1);
  assert.equal((await reindex.enqueue(2)).id, first.id);
  assert.equal((await first.read()).payload, 2);
});

for (const [library, schema] of [
  ["Zod", z.object({ pages: z.array(z.object({ number: z.number() })) })],
  ["Valibot", v.objectAsync({ pages: v.array(v.object({ number: v.number() })) })],
] as const) {
  test(`a payload that does not fit a schema of ${library} fails with the field's name`, async (t) => {
    const { app } = await fixture(t);
    const print = app.job("print", { schema });
    const [good, bad] = [{ pages: [{ number: 1 }] }, { pages: [{ number: 1 }, { number: "2" }] }];
    // @ts-expect-error: the compiler refuses it too
    await assert.rejects(print.enqueue(bad), {
      name: "InvalidPayloadError",
      message: /^payload\.pages\[1\]\.number: /,
    });
    await assert.rejects(print.enqueueMany([good, bad as never]), { message: /^jobs\[1\]: payload\.pages\[1\]/ });
    await assert.rejects(app.enqueue("print", bad), InvalidPayloadError);
    await assert.rejects(app.schedules.put("nightly", "@daily", print.with(bad as never)), InvalidPayloadError);
    assert.deepEqual(await app.jobs.find(), []);
    await print.enqueue(good);
  });
}

test("a schema judges what the worker will read, and its input is what is stored", async (t) => {
  const { app } = await fixture(t);
  const strict = app.job("strict", { schema: z.object({ at: z.date() }) });
  await assert.rejects(strict.enqueue({ at: new Date() }), { message: /^payload\.at: / });

  const count = app.job("count", { schema: z.string().transform((text) => text.length) }, (length) => length + 1);
  assert.equal((await (await count.enqueue("four")).read()).payload, "four");
});

test("mistakes in a definition or a call name their cause", async () => {
  const app = new App();
  app.job("mail", () => {});
  assert.throws(() => app.job("mail"), /"mail" is already defined/);
  assert.throws(() => app.job("a", { attempts: 3 } as never), /attempts: no such option; there are .*maxAttempts/);
  assert.throws(() => app.job("a", { schema: {} } as never), /must be a Standard Schema/);
  await assert.rejects(app.enqueue("a", {}, { runAt: new Date("soon") }), /runAt: must be a valid Date/);
  await assert.rejects(app.enqueue("a", {}, { delay: Number.NaN }), /delay: .* not NaN/);
  await assert.rejects(app.enqueue("a", {}, { tenant: {} as never }), /tenant: must not be an object/);
  await assert.rejects(app.enqueue("a", {}, { connection: null as never }), /connection: must be/);
  await assert.rejects(app.enqueue("a"), /set DATABASE_URL/);
});

test("middleware runs round single jobs and lists, and may change or refuse them", async (t) => {
  const { app } = await fixture(t);
  const seen: string[] = [];
  app.aroundEnqueue(async (jobs, next) => {
    if (jobs.some((job) => job.kind === "forbidden")) throw new Error("refused");
    const stored = await next(jobs.map((job) => ({ ...job, tenant: "acme" })));
    seen.push(`stored ${stored.map((job) => job.id)}`);
    return stored;
  });
  app.aroundEnqueue((jobs, next) => {
    seen.push(`for ${jobs.map((job) => job.tenant)}`);
    return next(jobs);
  });

  await app.enqueue("a");
  await app.enqueueMany([{ kind: "a" }, { kind: "b" }]);
  await assert.rejects(app.enqueue("forbidden"), /refused/);
  assert.deepEqual(seen, ["for acme", "stored 1", "for acme,acme", "stored 2,3"]);
  assert.equal((await app.jobs.find({ tenant: "acme" })).length, 3);
});

test("types follow from the handler", () => {
  const embed = new App().job("embed", async (payload: { document: number }) => ({ ...payload, at: new Date() }));
  async function _compiles(): Promise<{ document: number; at: string }> {
    // @ts-expect-error: the payload's type
    await embed.enqueue({ document: "7" });
    // @ts-expect-error: an unknown option
    await embed.enqueue({ document: 7 }, { attempts: 1 });
    return (await embed.enqueue({ document: 7 })).wait();
  }
  assert.equal(embed.kind, "embed");
});
