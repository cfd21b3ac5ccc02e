import type { Reporter } from "../life/reporter.js";
import type { Recorder } from "../recorder/recorder.js";
import type { Settings } from "../settings.js";
import { resolvesWithin, startTimer, Wakeup } from "../timing.js";
import type { Assignment } from "./assignment.js";
import { Attempt, type StopReason } from "./attempt.js";
import type { ReportList } from "./outbox.js";
import { failed, HANDED_BACK, type Outcome, UNSTARTED } from "./outcome.js";

/** No more is received while so many bytes wait to start, and no more is started while so many wait to be reported. */
export const MAX_BYTES = 64 << 20;
/** Handlers that never wait must not keep reports and stops from their turn. */
const LONGEST_TURN_MS = 10;
/** A handler that blocks for so long is likely followed by another, behind which its report would have to wait. */
const BLOCKING_TURN_MS = 50;
const LONGEST_WAIT_FOR_REPORTS_MS = 1000;

/** How jobs have gone in some period. */
export interface Pace {
  finished: number;
  /** How long those ran, together. */
  busyMs: number;
  /** Of the jobs that are in extra slots at its end, if there are any. */
  longestWaitMs: number | undefined;
}

/** The assignments that a worker holds, from when they arrive until their reports are answered. */
export class HeldAssignments {
  readonly #settings: Settings;
  readonly #reporter: Reporter;
  readonly #recorder: Recorder;
  readonly #run: (attempt: Attempt) => Promise<Outcome>;
  readonly #ids = new Set<string>();
  readonly #running = new Map<string, Attempt>();
  /** Reported before they were received. A reply that was already on its way may still bring them. */
  readonly #reportedEarly = new Set<string>();
  readonly #assignmentEnded = new Set<Wakeup>();
  #waiting: Assignment[] = [];
  #waitingBytes = 0;
  /** Once closed, what has not started is handed back. Once stopping, what runs has been told to stop as well. */
  #phase: "open" | "closed" | "stopping" = "open";
  #turnBegan: number | undefined;
  #ended = { finished: 0, busyMs: 0 };

  constructor(settings: Settings, reporter: Reporter, recorder: Recorder, run: (attempt: Attempt) => Promise<Outcome>) {
    this.#settings = settings;
    this.#reporter = reporter;
    this.#recorder = recorder;
    this.#run = run;
  }

  get hasRoom(): boolean {
    return this.#waitingBytes < MAX_BYTES;
  }

  get running(): Attempt[] {
    return [...this.#running.values()];
  }

  accept(assignments: Assignment[]): void {
    for (const assignment of assignments) {
      if (this.#reportedEarly.delete(assignment.id) || this.#ids.has(assignment.id)) continue;
      this.#ids.add(assignment.id);
      this.#waiting.push(assignment);
      this.#waitingBytes += assignment.bytes;
    }
    if (this.#phase === "open") this.#fillSlots();
    else this.#releaseWaiting(() => true, HANDED_BACK);
  }

  /** Since the last call. */
  takePace(): Pace {
    const [ended, first] = [this.#ended, this.#firstPrefetched];
    this.#ended = { finished: 0, busyMs: 0 };
    return { ...ended, longestWaitMs: first && performance.now() - first.arrivedAt };
  }

  handBackPrefetched(): void {
    const first = this.#firstPrefetched;
    if (first) this.#releaseWaiting((id) => BigInt(id) >= BigInt(first.id), UNSTARTED);
  }

  /** The jobs before it have a slot, and wait only for their turn or for memory. */
  get #firstPrefetched(): Assignment | undefined {
    return this.#waiting[this.#settings.slots - this.#running.size];
  }

  /** Tells those that run to stop, and reports the others without running them. */
  stop(reasons: Map<string, StopReason>): void {
    this.#releaseWaiting((id) => reasons.has(id), UNSTARTED);
    for (const [id, reason] of reasons) {
      const attempt = this.#running.get(id);
      if (attempt) {
        this.#stopAttempt(attempt, reason, this.#settings.timeToStopMs);
      } else if (!this.#ids.has(id)) {
        this.#ids.add(id);
        this.#reportedEarly.add(id);
        this.#reporter.add({ assignment: id, outcome: UNSTARTED, mayBeLocked: false });
      }
    }
  }

  /** Stops the assignments that only one side counts as open: the database, or this worker. */
  reconcile(open: Set<string>): void {
    const running = [...this.#running.values()].filter((attempt) => !attempt.completedInTransaction);
    const unfinished = [...running.map((attempt) => attempt.assignment), ...this.#waiting].map(({ id }) => id);
    const oneSided = [...unfinished.filter((id) => !open.has(id)), ...[...open].filter((id) => !this.#ids.has(id))];
    this.stop(new Map(oneSided.map((id) => [id, "evicted"])));
  }

  /** Forgets the stops up to `received`, which no reply can bring any more. */
  forgetEarlyReports(received: string): void {
    for (const id of this.#reportedEarly) if (BigInt(id) <= BigInt(received)) this.#reportedEarly.delete(id);
  }

  forgetAnswered(reports: ReportList): void {
    for (const report of reports) this.#ids.delete(report.assignment);
    this.#noteEnd();
  }

  /** Starts nothing more. */
  close(): void {
    if (this.#phase === "open") this.#phase = "closed";
    this.#releaseWaiting(() => true, HANDED_BACK);
  }

  stopAll(reason: StopReason, timeToStopMs: number): void {
    this.close();
    this.#phase = "stopping";
    for (const attempt of this.#running.values()) this.#stopAttempt(attempt, reason, timeToStopMs);
  }

  abandonAll(): void {
    this.stopAll("shutting_down", 0);
    for (const attempt of this.#running.values()) this.#abandon(attempt);
  }

  handlersEnded(): Promise<void> {
    return this.#until(() => this.#running.size === 0);
  }

  reportsAnswered(): Promise<void> {
    return this.#until(() => this.#ids.size === 0);
  }

  async #until(condition: () => boolean): Promise<void> {
    const wakeup = new Wakeup();
    this.#assignmentEnded.add(wakeup);
    while (!condition()) await wakeup.wait();
    this.#assignmentEnded.delete(wakeup);
  }

  #noteEnd(): void {
    for (const wakeup of this.#assignmentEnded) wakeup.wake();
    this.#fillSlots();
  }

  #fillSlots(): void {
    while (this.#waiting.length > 0 && this.#running.size < this.#settings.slots) {
      if (this.#reporter.bytes >= MAX_BYTES || this.#isTurnOver()) return;
      const attempt = new Attempt(this.#waiting.shift() as Assignment);
      this.#waitingBytes -= attempt.assignment.bytes;
      this.#running.set(attempt.assignment.id, attempt);
      void this.#run(attempt).then((outcome) => this.#finish(attempt, outcome));
    }
  }

  #isTurnOver(): boolean {
    if (this.#turnBegan !== undefined) return performance.now() - this.#turnBegan > LONGEST_TURN_MS;
    const began = performance.now();
    this.#turnBegan = began;
    setImmediate(() => void this.#endTurn(performance.now() - began));
    return false;
  }

  async #endTurn(tookMs: number): Promise<void> {
    if (tookMs > BLOCKING_TURN_MS) await this.#letReportsPass(Math.min(tookMs, LONGEST_WAIT_FOR_REPORTS_MS));
    this.#turnBegan = undefined;
    this.#fillSlots();
  }

  async #letReportsPass(withinMs: number): Promise<void> {
    let isOver = false;
    const answered = () => isOver || this.#ids.size === this.#running.size + this.#waiting.length;
    await resolvesWithin(withinMs, this.#until(answered));
    isOver = true;
  }

  #finish(attempt: Attempt, outcome: Outcome): void {
    if (attempt.ended) return;
    attempt.end();
    const assignment = attempt.assignment.id;
    this.#running.delete(assignment);
    this.#ended.finished += 1;
    this.#ended.busyMs += performance.now() - attempt.startedAt;
    const hasFailed = outcome.type === "failed" || outcome.type === "gave_up";
    // It is not the job's fault that the worker had to go.
    const isExcused = this.#phase === "stopping" && hasFailed;
    if (hasFailed && !attempt.stopReason && !attempt.completedInTransaction) {
      const [error] = outcome.text.split("\n", 1);
      this.#settings.logger.warn("an attempt failed", { ...attempt.fields, error });
    }
    this.#reporter.add(
      { assignment, outcome: isExcused ? HANDED_BACK : outcome, mayBeLocked: attempt.completedInTransaction },
      attempt.recording && this.#recorder.flush(attempt.recording),
    );
    this.#noteEnd();
  }

  #stopAttempt(attempt: Attempt, reason: StopReason, timeToStopMs: number): void {
    if (attempt.stopReason) return;
    attempt.abandonTimer = startTimer(timeToStopMs, () => {
      if (attempt.assignment.devices === null) return this.#abandon(attempt);
      // The next job would get devices that are still in use.
      this.#settings.logger.warn(
        "a handler ignores its signal, and keeps its devices until it returns",
        attempt.fields,
      );
    });
    attempt.stop(reason);
  }

  /** Nothing can end a promise from outside, so the handler goes on, and the database refuses what it does. */
  #abandon(attempt: Attempt): void {
    this.#settings.logger.warn("a handler has not returned after its signal, and is abandoned", attempt.fields);
    this.#finish(attempt, failed("told to stop, and abandoned since it did not return in time"));
  }

  #releaseWaiting(isChosen: (id: string) => boolean, outcome: Outcome): void {
    const released = this.#waiting.filter(({ id }) => isChosen(id));
    this.#waiting = this.#waiting.filter(({ id }) => !isChosen(id));
    for (const { id, bytes } of released) {
      this.#waitingBytes -= bytes;
      this.#reporter.add({ assignment: id, outcome, mayBeLocked: false });
    }
  }
}
