import type { Context } from "./context/context.js";

/** What a hook knows of its worker. */
export interface WorkerInfo {
  readonly name: string;
  readonly slots: number;
  readonly devices: Readonly<Record<string, readonly string[]>>;
}

export type Hook = (worker: WorkerInfo) => unknown;

/** Runs round a handler. `payload` is as it was stored; `next` checks it against the schema and returns the result. */
export type RunMiddleware = (
  payload: unknown,
  context: Context,
  next: (payload: unknown) => Promise<unknown>,
) => unknown;

export class Hooks {
  readonly startup: Hook[] = [];
  readonly shutdown: Hook[] = [];
  readonly aroundRun: RunMiddleware[] = [];
}
