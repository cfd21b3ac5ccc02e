#!/usr/bin/env node
import { inspect } from "node:util";
import { resolvesWithin } from "../timing.js";
import { HELP, type Invocation, parseFlags } from "./flags.js";
import { loadApp } from "./load-app.js";

const USAGE_ERROR = 2;
/** `npx` passes on the signal that a terminal or a supervisor has also sent here, which must not count as a second. */
const SAME_SIGNAL_WITHIN_MS = 250;
const FLUSH_WITHIN_MS = 1000;

async function work({ module, databaseUrl, options }: Invocation): Promise<void> {
  // The module may read it as it loads.
  if (databaseUrl !== undefined) process.env.DATABASE_URL = databaseUrl;
  const app = await loadApp(module);
  if (databaseUrl !== undefined) await app.database.redirect({ url: databaseUrl });

  const [shutdown, force] = [new AbortController(), new AbortController()];
  let lastSignalAt = Number.NEGATIVE_INFINITY;
  const onSignal = () => {
    if (performance.now() - lastSignalAt < SAME_SIGNAL_WITHIN_MS) return;
    lastSignalAt = performance.now();
    if (!shutdown.signal.aborted) {
      options.logger.info("shutting down; a second signal hands the running jobs back at once");
      shutdown.abort();
    } else if (!force.signal.aborted) {
      force.abort();
    } else {
      // A hook may hang.
      process.exit(1);
    }
  };
  process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  await app.runWorker({ ...options, signal: shutdown.signal, forceSignal: force.signal });
}

async function main(): Promise<number> {
  let invocation: Invocation | undefined;
  try {
    invocation = parseFlags(process.argv.slice(2));
  } catch (error) {
    process.stderr.write(`error: ${(error as Error).message}\nFor more, try --help.\n`);
    return USAGE_ERROR;
  }
  try {
    if (invocation) await work(invocation);
    else process.stdout.write(HELP);
    return 0;
  } catch (error) {
    // The application's own errors need their stacks.
    const isOurs = error instanceof Error && "transient" in error;
    process.stderr.write(`error: ${isOurs ? error.message : inspect(error)}\n`);
    return 1;
  }
}

void main().then(async (status) => {
  const flushed = [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done)));
  await resolvesWithin(FLUSH_WITHIN_MS, Promise.all(flushed));
  // An abandoned handler, or the application's own connections, would keep the process alive.
  process.exit(status);
});
