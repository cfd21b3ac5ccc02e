import assert from "node:assert/strict";
import { test } from "node:test";
import { types } from "pg";
import { Decimal } from "../src/index.js";
import { parseJson, stringifyJson } from "../src/json.js";
import { fixture } from "./support/database.js";

const NUMBERS = {
  integers: [9007199254740991, 9007199254740993n, -(10n ** 23n)],
  floats: [0.1 + 0.2, 1e21, -1.7976931348623157e308, 5e-324, 1e-9 / 3, 2 ** 53],
  fraction: new Decimal("0.12345678901234567890123"),
  text: ['a "12345678901234567890" \\', "12345678901234567890"],
};

test("numbers come back from Postgres with every digit and their type", async (t) => {
  const { app, sql } = await fixture(t);
  const single = await app.enqueue("exact", NUMBERS);
  for (const job of [single, ...(await app.enqueueMany([{ kind: "exact", payload: NUMBERS }]))]) {
    assert.deepEqual((await job.read()).payload, NUMBERS);
  }
  const stored = await sql("select payload #>> '{integers, 1}' as digits from slotwise.job($1)", single.id);
  assert.deepEqual(stored, [{ digits: "9007199254740993" }]);
});

test("ids past 2^53 are exact, whatever type parsers the application has set", async (t) => {
  const { app, sql, defer } = await fixture(t);
  const original = types.getTypeParser(types.builtins.INT8);
  types.setTypeParser(types.builtins.INT8, Number);
  defer(() => types.setTypeParser(types.builtins.INT8, original));
  await sql("select setval('slotwise.job_id', 9007199254740992)");

  const parent = await app.enqueue("parent");
  assert.equal(parent.id, "9007199254740993");
  const single = await app.enqueue("child", {}, { dependsOn: [parent] });
  for (const child of [single, ...(await app.enqueueMany([{ kind: "child", dependsOn: [parent.id] }]))]) {
    assert.deepEqual((await child.read()).dependsOn, [parent.id]);
  }
  await assert.rejects(app.enqueue("child", {}, { dependsOn: [Number(parent.id)] }), /dependsOn: .* past 2\^53/);
  assert.equal(types.getTypeParser(types.builtins.INT8), Number);
});

test("what JSON would lose is refused with its key", () => {
  assert.throws(() => stringifyJson({ loss: Number.NaN }, "payload"), /payload: JSON cannot hold NaN, found at "loss"/);
  assert.throws(() => stringifyJson({ tags: new Set() }), /a Set, found at "tags"/);
  const cycle: unknown[] = [];
  cycle.push(cycle);
  assert.throws(() => stringifyJson(cycle), { name: "InvalidArgumentError", message: /circular/ });
  assert.throws(() => new Decimal("1,5"), /not a decimal number/);
});

test("a typed array is stored as an array", () => {
  assert.equal(stringifyJson(new Float32Array([1, 0.5])), "[1,0.5]");
});

test("a text with millions of escapes parses beside a large number", () => {
  const value = ['"\n'.repeat(2_000_000), 2n ** 64n];
  assert.deepEqual(parseJson(stringifyJson(value)), value);
});
