import { AssertionError } from "node:assert";
import { inspect, isDeepStrictEqual } from "node:util";
import type { App } from "../app.js";
import type { NewJob } from "../client/enqueuer.js";
import { parseJson, stringifyJson } from "../json.js";
import type { JobOptions } from "../options.js";

/** A kind, or a job that `app.job` defined. */
type Kind<Input> = string | { readonly kind: string; with(payload: Input): NewJob };

/** Options that a job must have, and fields that its payload must have. */
export interface Expected<Input = unknown> extends JobOptions {
  payload?: unknown extends Input ? unknown : Partial<Input>;
}

/** The jobs that an app has enqueued since `captureEnqueued`. */
export class CapturedJobs {
  /** In order, with their defaults, after the middleware, and with payloads as a worker would read them. */
  readonly jobs: NewJob[] = [];
  readonly #app: App;

  /** @internal */
  constructor(app: App) {
    this.#app = app;
    let lastId = 0;
    app.enqueuer.substitute = async (jobs) =>
      jobs.map((job) => {
        this.jobs.push({ ...job, payload: asStored(job.payload === undefined ? {} : job.payload) });
        return { id: String(++lastId), created: true };
      });
  }

  matching<Input>(job: Kind<Input>, { payload, ...options }: Expected<Input> = {}): NewJob[] {
    return this.jobs.filter(
      (enqueued) =>
        enqueued.kind === kindOf(job) &&
        includes(enqueued, options) &&
        (payload === undefined || includes(enqueued.payload, asStored(payload))),
    );
  }

  /** Returns the first job that matches, or throws with a list of those that were enqueued. */
  assertEnqueued<Input>(job: Kind<Input>, expected: Expected<Input> = {}): NewJob {
    return this.matching(job, expected)[0] ?? this.#fail(`no job "${kindOf(job)}" matches`, expected);
  }

  assertNotEnqueued<Input>(job: Kind<Input>, expected: Expected<Input> = {}): void {
    if (this.matching(job, expected).length > 0) this.#fail(`a job "${kindOf(job)}" matches`, expected);
  }

  /** Lets the app enqueue to its database again. */
  restore(): void {
    this.#app.enqueuer.substitute = undefined;
  }

  #fail(finding: string, expected: object): never {
    const show = (value: unknown) => inspect(value, { depth: 5 });
    throw new AssertionError({ message: `${finding} ${show(expected)}; enqueued were ${show(this.jobs)}` });
  }
}

/** Records what the app enqueues, in place of storing it. Schemas and middleware apply; the checks of SQL do not. */
export function captureEnqueued(app: App): CapturedJobs {
  return new CapturedJobs(app);
}

function kindOf(job: string | { readonly kind: string }): string {
  return typeof job === "string" ? job : job.kind;
}

function asStored(payload: unknown): unknown {
  return parseJson(stringifyJson(payload, "payload"));
}

function includes(actual: unknown, expected: unknown): boolean {
  if (!isRecord(actual) || !isRecord(expected)) return isDeepStrictEqual(actual, expected);
  return Object.entries(expected).every(([key, value]) => isDeepStrictEqual(actual[key], value));
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
