import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { context, createTraceState, ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { App } from "../src/index.js";
import { traceJobs } from "../src/opentelemetry.js";
import { captureEnqueued, runJob, workUntilEmpty } from "../src/testing/index.js";
import { fixture } from "./support/database.js";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
beforeEach(() => exporter.reset());

test("a handler runs in the trace that enqueued its job", async (t) => {
  const { app } = await fixture(t);
  traceJobs(app);
  const embed = app.job("embed", () => {
    const active = trace.getActiveSpan()?.spanContext();
    return [active?.traceId, active?.traceState?.serialize()];
  });
  const traceId = "0af7651916cd43dd8448eb211c80319c";
  const request = { traceId, spanId: "b7ad6b7169203331", traceFlags: 1, traceState: createTraceState("shop=1") };
  const inRequest = trace.setSpanContext(ROOT_CONTEXT, request);
  const job = await context.with(inRequest, () => embed.enqueue(undefined, { metadata: { user: 7 } }));
  await workUntilEmpty(app);

  assert.deepEqual(await job.wait(), [traceId, "shop=1"]);
  const [send, run] = exporter.getFinishedSpans();
  const sendId = send?.spanContext().spanId;
  assert.deepEqual([send?.name, run?.name, run?.parentSpanContext?.spanId], ["enqueue embed", "run embed", sendId]);
  const traceparent = `00-${traceId}-${sendId}-01`;
  assert.deepEqual((await job.read()).metadata, { user: 7, traceparent, tracestate: "shop=1" });
});

test("metadata is left alone without the option, and if it is no object or has a context", async () => {
  const app = new App();
  const { jobs } = captureEnqueued(app);
  await app.enqueue("a");
  traceJobs(app);
  const untouched = ["text", [1], { traceparent: "the caller's" }];
  await app.enqueueMany([...untouched, undefined].map((metadata) => ({ kind: "a", metadata })));
  const metadata = jobs.map((job) => job.metadata);
  assert.deepEqual(Object.keys(metadata.pop() ?? {}), ["traceparent"]);
  assert.deepEqual(metadata, [undefined, ...untouched]);
});

test("a failure marks the span, and a snooze does not", async () => {
  const app = new App();
  traceJobs(app);
  const job = app.job("a", (snooze: boolean, context) => (snooze ? context.snooze(1) : context.giveUp("broken")));
  await runJob(job, true, { app });
  await runJob(job, false, { app });
  const statuses = exporter.getFinishedSpans().map((span) => span.status.code);
  assert.deepEqual(statuses, [SpanStatusCode.UNSET, SpanStatusCode.ERROR]);
});
