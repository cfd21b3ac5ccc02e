// The TypeScript package as a contender: node slotwise-worker.js URL
// It prints "ready", starts at a line on standard input, and exits when that ends.

import { once } from "node:events";
import { argv, exit, stderr, stdin, stdout } from "node:process";

import { App } from "../../../sdk/typescript/dist/src/index.mjs";

const app = new App(argv[2]);

app.job("noop", (/** @type {{ n: number, print: boolean }} */ { n, print }) => {
  if (print) stdout.write(`${n}\n`);
});

/** @param {string} message */
const complain = (message) => void stderr.write(`${message}\n`);
const logger = { error: complain, warn: complain, info() {}, debug() {} };

stdout.write("ready\n");
await once(stdin, "data");
stdin.on("end", () => exit());
await app.runWorker({ name: "worker", slots: 500, prefetch: 4500, logger });
