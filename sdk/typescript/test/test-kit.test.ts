import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { z } from "zod";
import { App } from "../src/index.js";
import { captureEnqueued, startDatabase } from "../src/testing/index.js";

test("what is enqueued is captured with no database", async () => {
  const app = new App();
  const mail = app.job("mail", { queue: "mail", schema: z.object({ to: z.string(), subject: z.string() }) });
  const enqueued = captureEnqueued(app);
  await mail.enqueue({ to: "ada", subject: "Hello" }, { priority: 1 });
  await mail.enqueueMany([{ to: "bob", subject: "Hello" }]);
  await assert.rejects(mail.enqueue({} as never), /payload\.to/);

  enqueued.assertEnqueued(mail, { payload: { to: "ada" }, queue: "mail", priority: 1 });
  enqueued.assertNotEnqueued(mail, { payload: { to: "bob" }, priority: 1 });
  assert.equal(enqueued.matching("mail").length, 2);
  assert.throws(() => enqueued.assertEnqueued(mail, { payload: { to: "eve" } }), /no job "mail" matches.*eve.*ada/s);
  assert.throws(() => enqueued.assertNotEnqueued(mail), /a job "mail" matches/);
  enqueued.restore();
  await assert.rejects(app.enqueue("a"), /set DATABASE_URL/);
});

test("an app uses a started database until it stops, which leaves nothing", async () => {
  const app = new App();
  const database = await startDatabase(app);
  try {
    await assert.rejects((await app.enqueue("a", {}, { scheduleTimeout: 1 })).wait(), { state: "expired" });
  } finally {
    await database.stop();
  }
  assert.equal(existsSync(new URL(database.url).searchParams.get("host") ?? "/"), false);
  await assert.rejects(app.enqueue("a"), /set DATABASE_URL/);
});

test("a program that is missing or fails is named", async (t) => {
  const before = process.env;
  t.after(() => Object.assign(process, { env: before }));
  process.env = { ...before, SLOTWISE_BIN: `${__dirname}/absent` };
  await assert.rejects(startDatabase(), /cannot run .*absent \(ENOENT\).*SLOTWISE_BIN/);
  process.env = { ...before, SLOTWISE_BIN: "false" };
  await assert.rejects(startDatabase(), /ended before its database was ready/);
});
