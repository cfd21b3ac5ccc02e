// graphile-worker as a contender: node worker.js migrate|bulk|prompt URL
// It prints "ready", starts at a line on standard input, and exits when that ends.

import { once } from "node:events";
import { argv, exit, stderr, stdin, stdout } from "node:process";

import { Logger, run, runMigrations } from "graphile-worker";

const [mode, connectionString] = argv.slice(2);

const logger = new Logger(() => (level, message) => {
  if (level === "error") stderr.write(`${message}\n`);
});

/** The settings that work jobs off fastest. The defaults start a job soonest. */
const bulk = {
  concurrentJobs: 24,
  maxPoolSize: 25,
  localQueue: { size: 500, refetchDelay: { durationMs: 10 } },
  completeJobBatchDelay: 0,
};

/** @param {unknown} payload */
function noop(payload) {
  const { n, print } = /** @type {{ n: number, print: boolean }} */ (payload);
  if (print) stdout.write(`${n}\n`);
}

if (mode === "migrate") {
  await runMigrations({ connectionString, logger });
} else {
  stdout.write("ready\n");
  await once(stdin, "data");
  stdin.on("end", () => exit());
  await run({ connectionString, logger, taskList: { noop }, preset: { worker: mode === "bulk" ? bulk : {} } });
}
