// What is past a limit is refused by name, in a process that has a cap on its memory.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { fixture } from "./support/database.js";

const CASES = [
  ['enqueue("k", "x".repeat(2 ** 24 - 1))', "payload has 16777217 bytes"],
  ['enqueue("k", "x".repeat(2 ** 28))', "payload has 268435458 bytes"],
  ['enqueueMany((function* () { for (;;) yield { kind: "k" }; })())', "a list may have at most 100000 jobs"],
  [
    'enqueueMany(Array(100_000).fill({ kind: "k", payload: "x".repeat(2 ** 20) }))',
    "a list of jobs may take at most 256 MiB",
  ],
];

test("a refusal names the limit", async (t) => {
  const { app, url } = await fixture(t);
  for (const [call, naming] of CASES) {
    const program = `
      const app = new (require(process.argv[1]).App)(process.argv[2]);
      app.${call}.catch((refusal) => console.log(String(refusal))).finally(() => app.close());`;
    const node = [process.execPath, "--eval", program, join(__dirname, "../src/index.js"), url];
    const { stdout } = await promisify(execFile)("sh", ["-c", 'ulimit -d 1572864; exec "$@"', "sh", ...node]);
    assert.ok(stdout.startsWith(`LimitExceededError: ${naming}`), `${call}: ${stdout}`);
  }
  assert.deepEqual(await app.jobs.find(), []);
});
