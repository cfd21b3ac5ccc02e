import type { Resources } from "../options.js";
import type { Labels } from "./context/context.js";
import type { Logger } from "./logger.js";

/** The settings of a worker. Times are milliseconds. */
export interface WorkerOptions {
  /** Sticky jobs and draining go by the name, by default `HOST-PID`. Registering a live name replaces its holder. */
  name?: string | undefined;
  /** Lets that holder finish its jobs. */
  takeOver?: boolean | undefined;
  /** By default, every job of the app that has a handler. */
  kinds?: readonly string[] | undefined;
  /** How many handlers run at once, by default 1. */
  slots?: number | undefined;
  /** So many more jobs are held than run at once, for very short jobs. `"auto"` suits the number to their length. */
  prefetch?: number | "auto" | undefined;
  /** For selectors to match. */
  labels?: Labels | undefined;
  /** Amounts that running jobs share. */
  resources?: Resources | undefined;
  /** Resources whose units have names, such as `{ gpu: ["0", "1"] }`. */
  devices?: Readonly<Record<string, readonly string[]>> | undefined;
  /** The memory of those units: `{ gpu: "24Gi" }` for all, or a size for each. Jobs then ask for `gpu.memory`. */
  deviceMemory?: Readonly<Record<string, Resources[string] | readonly Resources[string][]>> | undefined;
  /** Declares the machine's NVIDIA GPUs as the device `gpu`, and adds their use to `usage`. Needs the `slotwise` program. */
  detectGpus?: boolean | undefined;
  /** By default, all of the pool. */
  queues?: readonly string[] | undefined;
  /** The pool of workers that it joins. */
  pool?: string | undefined;
  /** Where the other members of a gang reach it. */
  address?: string | undefined;
  /** JSON for operators to see, such as a version. */
  metadata?: unknown;
  /** For a transaction-mode pooler. */
  pollOnly?: boolean | undefined;
  /** How long handlers have to finish at shutdown before their signals abort, by default 10 seconds. */
  gracePeriod?: number | undefined;
  /** From a handler's signal until it is abandoned. By default the grace period, but at most 2 seconds at shutdown. */
  killAfter?: number | undefined;
  /** Measures the resources in use, for each heartbeat. */
  usage?: (() => Resources) | undefined;
  /** Takes the worker's own messages, which by default go to standard error. */
  logger?: Logger | undefined;
  /** Begins the shutdown. */
  signal?: AbortSignal | undefined;
  /** Abandons the handlers, hands their jobs back and leaves. */
  forceSignal?: AbortSignal | undefined;
}
