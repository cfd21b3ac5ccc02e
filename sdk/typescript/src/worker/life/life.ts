import type { App } from "../../app.js";
import { stopReasonOf } from "../attempts/attempt.js";
import { HeldAssignments } from "../attempts/held.js";
import { runAttempt } from "../attempts/run-attempt.js";
import { DatabaseHost } from "../context/database-host.js";
import { Heartbeat } from "../heartbeat/heartbeat.js";
import type { HeartbeatAnswer } from "../heartbeat/sender.js";
import { Recorder } from "../recorder/recorder.js";
import { Shipper } from "../recorder/shipper.js";
import type { Settings } from "../settings.js";
import { resolvesWithin, whenAborted } from "../timing.js";
import { AutoPrefetch } from "./auto-prefetch.js";
import { Receiver } from "./receiver.js";
import { deregister, withdrawCopies } from "./registration.js";
import { Reporter } from "./reporter.js";

/** A worker that is leaving has little time for its last calls, and reports matter more than logs. */
const LAST_WRITES_WITHIN_MS = 1000;
const LAST_REPORTS_WITHIN_MS = 2000;
const KNOWN_STATUSES = ["active", "draining", "evicted", "replaced"];

export type Ending = "evicted" | "replaced" | "taken_over" | "shut_down" | { error: unknown };

/** One life of a worker, from its registration until it is evicted, taken over, replaced or shut down. */
export class Life {
  readonly #id: string;
  readonly #settings: Settings;
  readonly #recorder = new Recorder();
  readonly #offline = new AbortController();
  readonly #handlersAreOver = new AbortController();
  readonly #heartbeat: Heartbeat;
  readonly #host: DatabaseHost;
  readonly #held: HeldAssignments;
  readonly #receiver: Receiver;
  readonly #reporter: Reporter;
  readonly #shipper: Shipper;
  readonly #autoPrefetch: AutoPrefetch | undefined;
  #ending: Ending = "shut_down";
  #lastAnswer: (HeartbeatAnswer & { at: number }) | undefined;

  constructor(id: string, app: App, settings: Settings) {
    this.#id = id;
    this.#settings = settings;
    this.#heartbeat = new Heartbeat(id, settings, {
      answered: (answer) => this.#onAnswer(answer),
      reset: () => this.#reconnect(),
      failed: (error) => this.#goOffline({ error }),
    });
    this.#reporter = new Reporter(id, settings, (reports) => {
      this.#held.forgetAnswered(reports);
      if (settings.pollOnly) this.#receiver.wake();
    });
    this.#host = new DatabaseHost(id, app, settings, this.#recorder, this.#heartbeat);
    this.#held = new HeldAssignments(settings, this.#reporter, this.#recorder, (attempt) =>
      runAttempt(app, attempt, this.#host),
    );
    this.#receiver = new Receiver(id, settings, this.#held, () => this.#heartbeat.beatNow());
    this.#shipper = new Shipper(id, settings, this.#recorder);
    if (settings.autoPrefetch) this.#autoPrefetch = new AutoPrefetch(id, settings, this.#held);
  }

  async run(): Promise<Ending> {
    await this.#waitForHandlers();
    this.#handlersAreOver.abort();
    await this.#sendLastReports();
    for (const loop of this.#loops) loop.close();
    await this.#heartbeat.close();
    if (!this.#offline.signal.aborted || typeof this.#ending === "object") await deregister(this.#id, this.#settings);
    return this.#ending;
  }

  get #loops() {
    return [this.#receiver, this.#reporter, this.#shipper, this.#autoPrefetch].filter((loop) => loop !== undefined);
  }

  /** Waits for a reason to end, and then for as long as the handlers may take. */
  async #waitForHandlers(): Promise<void> {
    const { shutdown, force, gracePeriodMs, timeToStopAtShutdownMs } = this.#settings;
    const [offline, shuttingDown] = [whenAborted(this.#offline.signal), whenAborted(shutdown)];
    const finish = async () => {
      await Promise.race([offline, shuttingDown]);
      this.#held.close();
      await this.#held.handlersEnded();
      await Promise.race([offline, this.#held.reportsAnswered()]);
    };
    const over = Promise.race([finish(), whenAborted(force)]);
    await Promise.race([over, shuttingDown]);
    if (this.#held.running.length > 0) void withdrawCopies(this.#id, this.#settings, this.#handlersAreOver.signal);
    if (await resolvesWithin(gracePeriodMs, over)) return;
    this.#held.stopAll("shutting_down", timeToStopAtShutdownMs);
    await resolvesWithin(timeToStopAtShutdownMs, over);
  }

  async #sendLastReports(): Promise<void> {
    this.#held.abandonAll();
    if (await resolvesWithin(LAST_WRITES_WITHIN_MS, this.#held.reportsAnswered())) return;
    this.#recorder.forgetAll();
    if (await resolvesWithin(LAST_REPORTS_WITHIN_MS, this.#held.reportsAnswered())) return;
    this.#settings.logger.warn("leaving with reports that the database has not answered; their jobs may run again");
  }

  #onAnswer(answer: HeartbeatAnswer): void {
    const { status, stops, takenOver, epoch, intervalMs } = answer;
    const [last, at] = [this.#lastAnswer, performance.now()];
    const { logger } = this.#settings;
    this.#lastAnswer = { ...answer, at };
    if (takenOver && !last?.takenOver) logger.info("taken over; this worker finishes its jobs and then exits");
    // Ending jobs on a guess would lose work, while the database refuses any late report.
    if (!KNOWN_STATUSES.includes(status) && status !== last?.status) {
      logger.error("the heartbeat's status is unknown to this release; jobs go on, but upgrade this worker", {
        status,
      });
    }
    if (status === "evicted") this.#goOffline("evicted");
    if (status === "replaced") this.#goOffline(takenOver ? "taken_over" : "replaced");
    if (last && last.epoch !== epoch) this.#onNewEpoch();
    if (stops.length > 0) this.#held.stop(new Map(stops.map(([id, word]) => [id, stopReasonOf(word)])));
    if (last) this.#recorder.countWait(Math.min(at - last.at, intervalMs));
    // No job starts before the thread is known to work.
    else for (const loop of this.#loops) loop.run().catch((error) => this.#goOffline({ error }));
  }

  #onNewEpoch(): void {
    this.#reconnect();
    // What a shutdown has withdrawn must stay so.
    if (this.#settings.shutdown.aborted) return;
    for (const attempt of this.#held.running) this.#host.repeatReadiness(attempt);
  }

  #reconnect(): void {
    for (const loop of this.#loops) loop.reconnect();
    this.#host.reconnect();
  }

  #goOffline(ending: Ending): void {
    if (this.#offline.signal.aborted) return;
    this.#ending = ending;
    this.#offline.abort();
    this.#receiver.close();
    this.#autoPrefetch?.close();
    this.#held.stopAll("evicted", this.#settings.timeToStopMs);
  }
}
