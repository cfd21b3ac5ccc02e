import type { StandardSchemaV1 } from "@standard-schema/spec";
import { Batches } from "./client/batches.js";
import { Daemons } from "./client/daemons.js";
import { type EnqueueMiddleware, Enqueuer, type ListedJob, listOf, type NewJob } from "./client/enqueuer.js";
import type { JobHandle } from "./client/handle.js";
import { Installation } from "./client/installation.js";
import { Jobs } from "./client/jobs.js";
import { Pools } from "./client/pools.js";
import { Queues } from "./client/queues.js";
import { Schedules } from "./client/schedules.js";
import { Workers } from "./client/workers.js";
import { type CallOptions, Database, type DatabaseOptions } from "./database/database.js";
import { toObject } from "./database/fields.js";
import { InvalidArgumentError } from "./errors.js";
import { type Handler, Job } from "./job.js";
import { type EnqueueOptions, JOB_OPTIONS, type JobOptions } from "./options.js";
import { type Hook, Hooks, type RunMiddleware } from "./worker/hooks.js";
import type { WorkerOptions } from "./worker/options.js";
import { runWorker } from "./worker/worker.js";

export interface AppOptions extends DatabaseOptions {}

/** A job's default options, with the schema of its payload. */
export interface SchemaOptions<Input, Payload> extends JobOptions {
  /** Of any Standard Schema library, such as Zod, Valibot or ArkType. */
  schema: StandardSchemaV1<Input, Payload>;
}

/** An application's jobs, and its way to the database. It connects at the first call. */
export class App {
  readonly jobs: Jobs;
  readonly batches: Batches;
  readonly schedules: Schedules;
  readonly daemons: Daemons;
  readonly queues: Queues;
  readonly workers: Workers;
  readonly pools: Pools;
  readonly installation: Installation;
  /** @internal */
  readonly database: Database;
  /** @internal */
  readonly enqueuer: Enqueuer;
  /**
   * By kind.
   * @internal
   */
  readonly definitions = new Map<string, Job>();
  /** @internal */
  readonly hooks = new Hooks();

  /** Takes a URL or options, and by default reads `DATABASE_URL`. */
  constructor(options: string | AppOptions = {}) {
    this.database = new Database(typeof options === "string" ? { url: options } : options);
    this.enqueuer = new Enqueuer(this.database, this.definitions);
    this.jobs = new Jobs(this.database);
    this.batches = new Batches(this.database);
    this.schedules = new Schedules(this.database, this.enqueuer);
    this.daemons = new Daemons(this.database, this.enqueuer);
    this.queues = new Queues(this.database);
    this.workers = new Workers(this.database);
    this.pools = new Pools(this.database);
    this.installation = new Installation(this.database);
  }

  /** Defines a kind of job whose payload is checked, both when it is enqueued and before it runs. */
  job<Input, Payload, Result = unknown>(
    kind: string,
    options: SchemaOptions<Input, Payload>,
    handler?: Handler<Payload, Result>,
  ): Job<Input, Result, Payload>;
  /** Defines a kind of job. */
  job<Payload = void, Result = unknown>(kind: string, handler: Handler<Payload, Result>): Job<Payload, Result>;
  /** Defines a kind of job, with default options. Without a handler, another program works it. */
  job<Payload = void, Result = unknown>(
    kind: string,
    options?: JobOptions,
    handler?: Handler<Payload, Result>,
  ): Job<Payload, Result>;
  job(
    kind: string,
    second: Partial<SchemaOptions<unknown, unknown>> | Handler<unknown, unknown> = {},
    third?: Handler<unknown, unknown>,
  ): Job {
    if (third !== undefined && (typeof second === "function" || typeof third !== "function")) {
      throw new InvalidArgumentError("handler: must be a function, and come last: app.job(kind, options, handler)");
    }
    const { schema, ...defaults } = typeof second === "function" ? { schema: undefined } : second;
    const handler = typeof second === "function" ? second : third;
    if (this.definitions.has(kind)) throw new InvalidArgumentError(`kind: "${kind}" is already defined`);
    if (schema && !schema["~standard"]) throw new InvalidArgumentError("schema: must be a Standard Schema");
    // A misspelt option fails at start-up, and not at the first enqueue.
    toObject(JOB_OPTIONS, defaults);
    const job = new Job(this.enqueuer, kind, defaults, schema, handler);
    this.definitions.set(kind, job);
    return job;
  }

  /** Stores a job of any kind. If the kind is defined here, its defaults and its schema apply. */
  async enqueue<Result = unknown>(
    kind: string,
    payload?: unknown,
    { connection, ...options }: EnqueueOptions = {},
  ): Promise<JobHandle<Result>> {
    return this.enqueuer.enqueue({ kind, payload, ...options }, { connection });
  }

  /** Stores up to 100,000 jobs of any kinds in one statement, all or none, and returns them in the same order. */
  async enqueueMany(jobs: Iterable<NewJob>, options: CallOptions = {}): Promise<ListedJob[]> {
    return this.enqueuer.enqueueMany(listOf(jobs, "jobs"), options);
  }

  /** Adds middleware round every enqueue. The first that is added is the outermost. */
  aroundEnqueue(middleware: EnqueueMiddleware): this {
    this.enqueuer.middleware.push(middleware);
    return this;
  }

  /** Adds middleware round every handler. The first that is added is the outermost. */
  aroundRun(middleware: RunMiddleware): this {
    this.hooks.aroundRun.push(middleware);
    return this;
  }

  /** Adds a hook that a worker awaits before it registers, as to load a model. An error ends the worker. */
  onStartup(hook: Hook): this {
    this.hooks.startup.push(hook);
    return this;
  }

  /** Adds a hook that a worker awaits once it has left. The last that is added runs first. */
  onShutdown(hook: Hook): this {
    this.hooks.shutdown.push(hook);
    return this;
  }

  /** Runs the handlers in this process, until `signal` has shut the worker down or another has taken over. */
  runWorker(options: WorkerOptions = {}): Promise<void> {
    return runWorker(this, options);
  }

  /** Closes the connections that it opened. Idle ones do not keep a program from exiting. */
  close(): Promise<void> {
    return this.database.close();
  }
}
