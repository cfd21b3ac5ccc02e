import { setMaxListeners } from "node:events";
import type { App } from "../app.js";
import { withDetectedGpus } from "./detected-gpus.js";
import { ReplacedError } from "./errors.js";
import type { Hook, WorkerInfo } from "./hooks.js";
import { Life } from "./life/life.js";
import { register } from "./life/registration.js";
import { isBehindPooler } from "./link/pooler.js";
import type { WorkerOptions } from "./options.js";
import { type Settings, settingsOf } from "./settings.js";

export async function runWorker(app: App, { detectGpus, ...options }: WorkerOptions): Promise<void> {
  await (detectGpus ? withDetectedGpus(options, (complete) => work(app, complete)) : work(app, options));
}

/** Runs the hooks, and between them takes the worker from one life to the next. */
async function work(app: App, { signal, forceSignal, ...options }: WorkerOptions): Promise<void> {
  const [shutdown, force, returned] = [new AbortController(), new AbortController(), new AbortController()];
  // Every handler may listen.
  setMaxListeners(0, shutdown.signal, force.signal);
  const settings = settingsOf(app, { ...options, shutdown: shutdown.signal, force: force.signal });
  const follow = (given: AbortSignal | undefined, own: AbortController) => {
    if (given?.aborted) own.abort();
    given?.addEventListener("abort", () => own.abort(), { signal: returned.signal });
  };
  follow(signal, shutdown);
  follow(forceSignal, shutdown);
  follow(forceSignal, force);

  const info = { name: settings.name, slots: settings.slots, devices: options.devices ?? {} };
  try {
    for (const hook of app.hooks.startup) await hook(info);
    await runLives(app, settings).finally(() => runShutdownHooks(app.hooks.shutdown, info, settings));
  } finally {
    returned.abort();
  }
}

async function runLives(app: App, settings: Settings): Promise<void> {
  const { name, kinds, slots, logger } = settings;
  let id = await register(settings);
  if (id && !settings.pollOnly && (await isBehindPooler(settings))) {
    logger.warn("a pooler in transaction mode carries no notifications, so this worker polls; pass --poll-only");
    settings.pollOnly = true;
  }
  while (id) {
    logger.info("registered", { name, id, kinds, slots });
    const ending = await new Life(id, app, settings).run();
    if (typeof ending === "object") throw ending.error;
    if (ending === "replaced") throw new ReplacedError(name);
    if (ending !== "evicted") return;
    logger.warn("evicted; registering again");
    id = await register(settings, id);
  }
}

/** One that fails keeps no other from cleaning up, and hides no error of the worker. */
async function runShutdownHooks(hooks: Hook[], info: WorkerInfo, { logger }: Settings): Promise<void> {
  for (const hook of hooks.toReversed()) {
    try {
      await hook(info);
    } catch (error) {
      logger.error("a shutdown hook failed", { error: String(error) });
    }
  }
}
