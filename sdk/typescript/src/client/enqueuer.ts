import { call, fetchRows, fetchValue } from "../database/calls.js";
import type { CallOptions, Database } from "../database/database.js";
import { type Arguments, toArguments, toObject } from "../database/fields.js";
import { boolean, id, type JobId, json, text } from "../database/types.js";
import { InvalidArgumentError, LimitExceededError, SlotwiseError } from "../errors.js";
import type { Job } from "../job.js";
import { parseJson, stringifyJson } from "../json.js";
import { JOB_OPTIONS, type JobOptions, withDefaults } from "../options.js";
import { validate } from "../validation.js";
import { JobHandle } from "./handle.js";

/** A job that is not stored yet. */
export interface NewJob extends JobOptions {
  kind: string;
  payload?: unknown;
}

/** A job of a list. `created` is false if it joined the holder of its unique key. */
export type ListedJob<Result = unknown> = JobHandle<Result> & { readonly created: boolean };

/** What became of a job that was enqueued. Only a list tells whether it was `created`. */
export interface Enqueued {
  readonly id: JobId;
  readonly created?: boolean;
}

/** Runs round each enqueue, of one job or of a list. It may pass changed jobs to `next`, or throw to store none. */
export type EnqueueMiddleware = (
  jobs: readonly NewJob[],
  next: (jobs: readonly NewJob[]) => Promise<readonly Enqueued[]>,
) => Promise<readonly Enqueued[]>;

type Store = Parameters<EnqueueMiddleware>[1];

export const NEW_JOB = { kind: text, payload: json(), ...JOB_OPTIONS };

// The database has both limits too, but an endless iterable or a huge text would never get there.
const MAX_JOBS = 100_000;
const MAX_BYTES = 256 << 20;

/** `Array.from` would make no job of a lone payload, and one of each letter of a string. */
export function listOf<Item>(items: Iterable<Item>, name: string): Item[] {
  if (typeof items !== "object" || items === null || !(Symbol.iterator in items)) {
    throw new InvalidArgumentError(`${name}: must be an array or another iterable`);
  }
  const list: Item[] = [];
  for (const item of items) {
    if (list.push(item) > MAX_JOBS) throw new LimitExceededError(`a list may have at most ${MAX_JOBS} jobs; split it`);
  }
  return list;
}

function sendable(given: Arguments): Arguments {
  for (const name of ["payload", "metadata"]) {
    const bytes = Buffer.byteLength(String(given[name]));
    if (bytes >= MAX_BYTES) throw new LimitExceededError(`${name} has ${bytes} bytes; the limit is 16 MiB`);
  }
  return given;
}

/** Takes jobs through the middleware and their schemas to the database. */
export class Enqueuer {
  readonly middleware: EnqueueMiddleware[] = [];
  /** The test kit's replacement for the database. */
  substitute: Store | undefined;

  constructor(
    private readonly database: Database,
    private readonly definitions: ReadonlyMap<string, Job>,
  ) {}

  async enqueue<Result>(job: NewJob, options: CallOptions): Promise<JobHandle<Result>> {
    const [stored] = await this.#throughMiddleware([job], async (jobs) => {
      const [only] = jobs;
      if (!only || jobs.length > 1) return this.#storeList(jobs, options);
      await this.#check(only);
      const enqueue = call("enqueue", sendable(toArguments(NEW_JOB, only)));
      return this.substitute?.(jobs) ?? [{ id: String(await fetchValue(this.database, enqueue, options)) }];
    });
    if (!stored) throw new SlotwiseError("enqueue middleware must return what next() returns, or throw");
    return new JobHandle(this.database, stored.id);
  }

  async enqueueMany<Result>(jobs: readonly NewJob[], options: CallOptions): Promise<ListedJob<Result>[]> {
    const stored = await this.#throughMiddleware(jobs, (passed) => this.#storeList(passed, options));
    return stored.map(({ id, created = true }) => Object.assign(new JobHandle<Result>(this.database, id), { created }));
  }

  /** For the job of a schedule or a daemon, which no middleware sees. */
  async prepare(job: NewJob): Promise<NewJob> {
    await this.#check(job);
    return this.#withDefaults(job);
  }

  #withDefaults(job: NewJob): NewJob {
    const defaults = this.definitions.get(job.kind)?.defaults;
    return defaults ? { kind: job.kind, ...withDefaults(defaults, job) } : job;
  }

  /** Judges the payload as a worker will read it, in which a `Date`, for one, is text. */
  async #check({ kind, payload = {} }: NewJob, prefix = ""): Promise<void> {
    const schema = this.definitions.get(kind)?.schema;
    if (schema) await validate(schema, parseJson(stringifyJson(payload, `${prefix}payload`)), prefix);
  }

  #throughMiddleware(jobs: readonly NewJob[], store: Store): Promise<readonly Enqueued[]> {
    const outermost = this.middleware.reduceRight<Store>((next, around) => (passed) => around(passed, next), store);
    return outermost(jobs.map((job) => this.#withDefaults(job)));
  }

  async #storeList(jobs: readonly NewJob[], options: CallOptions): Promise<readonly Enqueued[]> {
    const objects = [];
    let bytes = 0;
    for (const [index, job] of jobs.entries()) {
      const prefix = `jobs[${index}]: `;
      await this.#check(job, prefix);
      const object = stringifyJson(toObject(NEW_JOB, job, prefix), `jobs[${index}]`);
      bytes += Buffer.byteLength(object) + 1;
      if (bytes >= MAX_BYTES) throw new LimitExceededError("a list of jobs may take at most 256 MiB; split it");
      objects.push(object);
    }
    const enqueueMany = call("enqueue_many", { jobs: `[${objects.join(",")}]` });
    return this.substitute?.(jobs) ?? fetchRows(this.database, { id, created: boolean }, enqueueMany, options);
  }
}
