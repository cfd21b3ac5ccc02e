import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { App } from "../../app.js";
import { InvalidArgumentError } from "../../errors.js";

/** By its shape, since `npx` may run another copy of this package than the one that the module imports. */
function isApp(value: unknown): value is App {
  return typeof (value as App | undefined)?.runWorker === "function";
}

/** Imports `path` or `path:export`, in either module system, and finds its app. */
export async function loadApp(reference: string): Promise<App> {
  const [, path = reference, name] = /^(.+):([\w$]+)$/.exec(reference) ?? [];
  if (!existsSync(path)) throw new InvalidArgumentError(`there is no file ${resolve(path)}`);
  const namespace = await import(pathToFileURL(resolve(path)).href).catch((error) => {
    if (error?.code !== "ERR_UNKNOWN_FILE_EXTENSION") throw error;
    throw new InvalidArgumentError(
      `${error.message}; compile it, or add a loader, as with NODE_OPTIONS="--import tsx"`,
    );
  });
  // The exports of a CommonJS module arrive as its default.
  const exported: Record<string, unknown> = { ...(isApp(namespace.default) ? {} : namespace.default), ...namespace };
  const apps = Object.entries(exported).filter(([key, value]) => isApp(value) && (name ?? key) === key);
  const [app, another] = new Set(apps.map(([, value]) => value as App));
  if (!app) throw new InvalidArgumentError(`${path} exports no App${name ? ` as ${name}` : ""}`);
  if (another)
    throw new InvalidArgumentError(`${path} exports several apps; choose one, as in ${path}:${apps[0]?.[0]}`);
  return app;
}
