/** Runs the guide's compiled examples on one app. Its arguments are their files, and `tasks.js` is beside them. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { drizzle } from "drizzle-orm/node-postgres";
import { integer, pgTable } from "drizzle-orm/pg-core";
import { Pool } from "pg";
import type { App } from "../../src/index.js";

const load = (file: string) => import(pathToFileURL(file).href);

const examples = new Set(process.argv.slice(2));

/** Runs the examples that match and have not run yet, in the guide's order. */
async function runExamples(pattern: RegExp): Promise<void> {
  const matching = [...examples].filter((file) => pattern.test(readFileSync(file, "utf8")));
  assert.notEqual(matching.length, 0, `no example matches ${pattern}`);
  for (const file of matching) examples.delete(file);
  // A later example uses what an earlier one exports.
  for (const file of matching) Object.assign(globalThis, await load(file));
}

async function main(): Promise<void> {
  const { app }: { app: App } = await load(join(dirname(process.argv[2] ?? ""), "tasks.js"));
  const pool = new Pool({ connectionString: process.env.DATABASE_URL });
  await pool.query("create table documents (text text); create table credits (account int)");
  const calls: unknown[] = [];
  Object.assign(globalThis, {
    db: drizzle(pool),
    credits: pgTable("credits", { account: integer() }),
    loadModel: (gpus: string[]) => calls.push(gpus),
    trainOneEpoch: () => calls.push("epoch"),
    uploadWeights: () => "uploaded",
    unloadModel: () => calls.push("unloaded"),
  });

  // A worker runs the jobs and hooks that are defined when it starts.
  await runExamples(/app\.(job|onStartup|aroundEnqueue)\(/);
  const worker = runExamples(/app\.runWorker\(/);
  await runExamples(/^(?!.*"slotwise\/testing")/s);

  assert.equal(await (await app.enqueue("train", { epochs: 2 })).wait(), "uploaded");
  assert.equal(await (await app.enqueue("credit", { id: 7 })).wait(), "credited");
  const [reminder] = await app.jobs.find({ kind: "remind" });
  assert.match(String(await app.jobs.byId(reminder?.id ?? "").wait()), /^ops@example.com on /);
  assert.deepEqual((await pool.query("table credits")).rows, [{ account: 7 }]);
  assert.equal((await app.jobs.find({ kind: "train", tenant: "acme" })).length, 1);
  process.kill(process.pid, "SIGTERM");
  await worker;
  assert.deepEqual(calls, [["0", "1"], "epoch", "epoch", "unloaded"]);

  // Some examples enqueue what only another program could run.
  await app.jobs.cancel({ kind: "embed" });
  await app.jobs.cancel({ kind: "publish" });
  await runExamples(/workUntilEmpty/);
  await runExamples(/"node:test"/);
  assert.deepEqual([...examples], []);
  await pool.end();
}

void main();
