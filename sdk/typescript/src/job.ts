import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type Enqueuer, type ListedJob, listOf, type NewJob } from "./client/enqueuer.js";
import type { JobHandle } from "./client/handle.js";
import type { Stored } from "./json.js";
import type { EnqueueOptions, JobOptions } from "./options.js";
import { validate } from "./validation.js";
import type { Context } from "./worker/context/context.js";

/** Runs a job. What it returns is the job's result, and what it throws fails the attempt. */
export type Handler<Payload, Result> = (payload: Payload, context: Context) => Result | Promise<Result>;

/** What `wait` gives for a handler's result. */
type Outcome<Result> = Result extends void ? null : Stored<Result>;

/** A kind of job. `Input` is what is enqueued, and `Payload` is what the schema makes of it for the handler. */
export class Job<Input = unknown, Result = unknown, Payload = Input> {
  readonly #enqueuer: Enqueuer;

  /** @internal */
  constructor(
    enqueuer: Enqueuer,
    readonly kind: string,
    readonly defaults: Readonly<JobOptions>,
    readonly schema: StandardSchemaV1<unknown, Payload> | undefined,
    /** A job without one is worked by another program. */
    readonly handler: Handler<Payload, Result> | undefined,
  ) {
    this.#enqueuer = enqueuer;
  }

  /** Stores a job. With `connection`, it exists only if that transaction commits. */
  async enqueue(payload: Input, { connection, ...options }: EnqueueOptions = {}): Promise<JobHandle<Outcome<Result>>> {
    return this.#enqueuer.enqueue(this.with(payload, options), { connection });
  }

  /** Stores a job for each payload, all or none. For options that differ, see `with`. */
  async enqueueMany(
    payloads: Iterable<Input>,
    { connection, ...options }: EnqueueOptions = {},
  ): Promise<ListedJob<Outcome<Result>>[]> {
    const jobs = listOf(payloads, "payloads").map((payload) => this.with(payload, options));
    return this.#enqueuer.enqueueMany(jobs, { connection });
  }

  /** Describes a job without storing it, for `app.enqueueMany`, a schedule or a daemon, which add the defaults. */
  with(payload: Input, options: JobOptions = {}): NewJob {
    return { kind: this.kind, payload, ...options };
  }

  /**
   * What the handler gets for a stored payload. Throws `InvalidPayloadError`.
   * @internal
   */
  async parse(stored: unknown): Promise<Payload> {
    return this.schema ? validate(this.schema, stored) : (stored as Payload);
  }
}
