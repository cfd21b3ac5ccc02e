/** What plain JavaScript, or the habits of another queue, let through the types. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { Pool } from "pg";
import { z } from "zod";
import { App } from "../src/index.js";
import { runJob } from "../src/testing/index.js";
import { fixture } from "./support/database.js";

const named = (message: RegExp) => ({ name: "InvalidArgumentError", message });

test("an app refuses options that would leave it on the default database", () => {
  assert.throws(() => new App({ connectionString: "postgres:///shop" } as never), named(/^connectionString: /));
  assert.throws(() => new App(new Pool() as never), named(/\{ pool \}/));
});

test("a call that would do something else in silence is refused, and stores nothing", async (t) => {
  const { app } = await fixture(t);
  const echo = app.job("echo", (payload: unknown) => payload);
  assert.throws(() => app.job("late", (() => 1) as never, { maxAttempts: 1 } as never), named(/come last/));
  await assert.rejects(echo.enqueueMany({ to: "one" } as never), named(/^payloads: /));
  await assert.rejects(echo.enqueueMany("text"), named(/^payloads: /));
  await assert.rejects(echo.enqueue(1, { delay: "5000" }), named(/^delay: "5000" has no unit/));
  await assert.rejects(echo.enqueue(1, { priority: 1.5 }), named(/^priority: /));
  await assert.rejects(echo.enqueue(1, { maxAttempts: Number.POSITIVE_INFINITY }), named(/^maxAttempts: /));
  await assert.rejects(echo.enqueue({ file: new ArrayBuffer(2) }), named(/an ArrayBuffer, found at "file"/));
  await assert.rejects(echo.enqueue("😀".slice(0, 1)), named(/surrogate pair/));
  await assert.rejects(app.jobs.byId("1").wait(5000 as never), named(/\{ timeout/));
  await assert.rejects(app.jobs.byId("1").wait({ timeout: "5s" as never }), named(/^timeout: /));
  assert.deepEqual(await app.jobs.find({}), []);
});

test("a schema that allows no payload takes a job without one", async (t) => {
  const { app } = await fixture(t);
  const report = app.job("report", { schema: z.object({ day: z.number() }).optional() }, (given) => given?.day ?? 0);
  await report.enqueue(undefined);
  assert.equal((await runJob(report, undefined)).result, 0);
  await assert.rejects(report.enqueue({ days: 1 } as never), /payload\.day/);
});
