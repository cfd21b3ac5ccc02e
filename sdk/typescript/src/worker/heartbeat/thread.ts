import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { Worker } from "node:worker_threads";
import type pg from "pg";
import type { SenderData } from "./sender.js";

const SCRIPT = "slotwise-heartbeat";

/** Starts the thread that sends heartbeats, or says why there can be none. */
export function startThread(data: SenderData): Worker | string {
  const script = findScript();
  if (!script) return `the bundle has no ${SCRIPT}.js beside it; bundle slotwise/heartbeat under that name`;
  const config = copyForThread(data.config);
  if (!config) return "the pool's `stream`, or a function in its `ssl`, cannot be passed to a thread";
  // The application's loaders and preloads have no business there, and would delay the first heartbeat.
  return new Worker(script, { workerData: { ...data, config }, transferList: [data.port], execArgv: [] });
}

/** In a bundle it lies beside the bundle, which as an ES module has no `__dirname`. */
function findScript(): string | undefined {
  const directory = typeof __dirname === "string" ? __dirname : dirname(process.argv[1] ?? "");
  return [".js", ".mjs", ".cjs"].map((extension) => join(directory, SCRIPT + extension)).find(existsSync);
}

export function copyForThread({ ssl, ...config }: pg.ClientConfig): pg.ClientConfig | undefined {
  // `pg` hides a client certificate's key from a copy.
  const tls = typeof ssl === "object" && ssl?.key ? { ...ssl, key: ssl.key } : ssl;
  try {
    return structuredClone({ ...config, ssl: tls });
  } catch {
    return undefined;
  }
}
