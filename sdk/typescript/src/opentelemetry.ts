import {
  type Context,
  context,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type { App } from "./app.js";
import type { NewJob } from "./client/enqueuer.js";
import { HandBackError } from "./worker/errors.js";

/**
 * Gives each enqueue and each attempt a span, in one trace. The context travels in the job's metadata, as the W3C keys
 * `traceparent` and `tracestate`, unless the metadata is not an object.
 */
export function traceJobs(app: App): void {
  app.aroundEnqueue((jobs, next) => {
    const kinds = new Set(jobs.map((job) => job.kind));
    const attributes = {
      "messaging.system": "slotwise",
      "messaging.operation.type": "send",
      ...(jobs.length > 1 && { "messaging.batch.message_count": jobs.length }),
    };
    const name = kinds.size === 1 ? `enqueue ${[...kinds]}` : "enqueue";
    return inSpan(name, { kind: SpanKind.PRODUCER, attributes }, context.active(), async (span) => {
      const injected = {};
      propagation.inject(context.active(), injected);
      const carrier = traceKeys(injected);
      const stored = await next(carrier.traceparent ? jobs.map((job) => carrying(job, carrier)) : jobs);
      if (stored.length === 1 && stored[0]) span.setAttribute("messaging.message.id", stored[0].id);
      return stored;
    });
  });

  app.aroundRun((payload, job, next) => {
    const attributes = {
      "messaging.system": "slotwise",
      "messaging.operation.type": "process",
      "messaging.destination.name": job.queue,
      "messaging.message.id": job.id,
      "slotwise.attempt": job.attempt,
    };
    const parent = propagation.extract(ROOT_CONTEXT, traceKeys(job.metadata));
    return inSpan(`run ${job.kind}`, { kind: SpanKind.CONSUMER, attributes }, parent, () => next(payload));
  });
}

function inSpan<T>(name: string, options: SpanOptions, parent: Context, work: (span: Span) => Promise<T>): Promise<T> {
  return trace.getTracer("slotwise").startActiveSpan(name, options, parent, async (span) => {
    try {
      return await work(span);
    } catch (error) {
      if (!(error instanceof HandBackError)) {
        span.recordException(error instanceof Error ? error : String(error));
        span.setStatus({ code: SpanStatusCode.ERROR });
      }
      throw error;
    } finally {
      span.end();
    }
  });
}

function traceKeys(source: unknown): Record<string, string> {
  const { traceparent, tracestate } = Object(source);
  return Object.fromEntries(
    Object.entries({ traceparent, tracestate }).filter(([, value]) => typeof value === "string"),
  );
}

/** A context that the caller put into the metadata stays. */
function carrying(job: NewJob, carrier: Record<string, string>): NewJob {
  const metadata = job.metadata ?? {};
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(metadata));
  return isPlain && !traceKeys(metadata).traceparent ? { ...job, metadata: { ...metadata, ...carrier } } : job;
}
