import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Pool } from "pg";
import { App } from "../src/index.js";
import { fixture } from "./support/database.js";

test("refusals are typed by their SQLSTATE", async (t) => {
  const { app } = await fixture(t);
  const invalid = { name: "InvalidArgumentError", transient: false };
  await assert.rejects(app.enqueue("a", {}, { requires: "vram>>1" }), { ...invalid, code: "22023" });
  await assert.rejects(app.enqueue("a", "\0"), { ...invalid, message: /cannot store \\u0000/ });
  await assert.rejects(app.enqueueMany([{ kind: "a" }, { kind: "" }]), { ...invalid, message: /^jobs\[1\]: kind/ });
  await assert.rejects(app.enqueue("a", {}, { gang: 1025 }), { name: "LimitExceededError", code: "54000" });
  await assert.rejects(app.workers.drain("nobody"), { name: "NotFoundError", code: "P0002" });
  await assert.rejects(app.jobs.byId(404).read(), { name: "NotFoundError" });
  assert.deepEqual(await app.jobs.find(), []);
});

test("a database without the schema says to migrate", async (t) => {
  const { app } = await fixture(t, { migrated: false });
  const expected = { name: "NotMigratedError", message: /slotwise migrate/ };
  await assert.rejects(app.enqueue("a"), expected);
  await assert.rejects(app.queues.list(), expected);
});

test("a client's role can wait and read logs, and no more", async (t) => {
  const { app, sql, url, defer } = await fixture(t);
  await sql("create role shop");
  await app.installation.grantAccess("shop", "client");
  const pool = new Pool({ connectionString: url, options: "-c role=shop" }).on("error", () => {});
  defer(() => pool.end());
  const shop = new App({ pool });

  const job = await shop.enqueue("a");
  await job.cancel();
  await assert.rejects(job.wait(), { name: "NotCompletedError", state: "cancelled" });
  for await (const chunk of job.logs({ follow: true })) assert.fail(chunk.text);
  await assert.rejects(shop.queues.pause("default"), { name: "PermissionDeniedError", code: "42501" });
  await app.installation.revokeAccess("shop");
  await assert.rejects(shop.enqueue("a"), { name: "PermissionDeniedError" });
});

test("a server that is not there, and a stale snapshot, are transient", async (t) => {
  const absent = new App(`postgres:///jobs?host=${__dirname}`);
  await assert.rejects(absent.enqueue("a"), { name: "UnreachableError", transient: true });

  const { app, url, defer } = await fixture(t);
  const connection = new Client(url);
  await connection.connect();
  defer(() => connection.end());
  await connection.query("begin isolation level repeatable read; select 1");
  await app.enqueue("a", {}, { uniqueKey: "key" });
  const stale = app.enqueue("a", {}, { uniqueKey: "key", connection });
  await assert.rejects(stale, { name: "DatabaseError", code: "40001", transient: true });
});

test("a connection that is ended as the pool hands it over does not end the process", async (t) => {
  const { app } = await fixture(t);
  const ended = new Error("terminating connection due to administrator command");
  const heard = new Promise((resolve) =>
    app.database.pool.once("acquire", (client) => queueMicrotask(() => resolve(client.emit("error", ended)))),
  );
  await app.database.query("select 1", [], { cutOn: new AbortController().signal });
  assert.equal(await heard, true);
});

test("a call that meets a read-only connection is made again on another", async (t) => {
  const { app } = await fixture(t);
  await app.database.query("set default_transaction_read_only = on", []);
  await app.enqueue("a");
  assert.equal((await app.jobs.find()).length, 1);
});
