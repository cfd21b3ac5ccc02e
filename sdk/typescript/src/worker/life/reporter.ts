import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { duration } from "../../database/types.js";
import { bytesOfReport, Outbox, type Report, type ReportList } from "../attempts/outbox.js";
import { afterRefusal } from "../attempts/outcome.js";
import { isLockTimeout, isRefusedValue, Link } from "../link/link.js";
import { COMPLETE_MANY, FAIL_MANY, RELEASE_MANY } from "../link/statements.js";
import type { Settings } from "../settings.js";
import { Backoff, Wakeup } from "../timing.js";

const LONGEST_PAUSE_MS = 500;
const RETRY_LOCKED_AFTER_MS = 250;
/** A list that one report spoils is cut in so many parts, again and again, until that report is alone. */
const PARTS = 8;

/** Sends reports as soon as there are any, and keeps each until the database has answered it. */
export class Reporter {
  /** The size of the results and errors that have no answer yet. */
  bytes = 0;
  readonly #worker: string;
  readonly #link: Link;
  readonly #backoff: Backoff;
  readonly #onAnswered: (list: ReportList) => void;
  readonly #outbox = new Outbox();
  readonly #retries: ReportList[] = [];
  readonly #wakeup = new Wakeup();
  #closed = false;

  constructor(worker: string, settings: Settings, onAnswered: (list: ReportList) => void) {
    this.#worker = worker;
    this.#link = new Link(settings.connection);
    this.#backoff = new Backoff("report", settings.logger);
    this.#onAnswered = onAnswered;
  }

  /** Sends `report`, though not before `ready` resolves. */
  add(report: Report, ready?: Promise<void>): void {
    this.bytes += bytesOfReport(report);
    if (ready) void ready.then(() => this.#queue(report));
    else this.#queue(report);
  }

  /** New reports take turns with those that are tried again, so that neither kind holds up the other. */
  async run(): Promise<void> {
    while (!this.#closed) {
      const [fresh, retry] = [this.#outbox.takeList(), this.#retries.pop()];
      if (fresh) await this.#deliver(fresh);
      if (retry) await this.#deliver(retry);
      if (fresh || retry) continue;
      await this.#wakeup.wait();
      // Jobs that end in the same turn of the event loop share a list.
      await nextTurn();
    }
  }

  reconnect(): void {
    this.#link.close();
  }

  close(): void {
    this.#closed = true;
    this.#link.close();
    this.#wakeup.wake();
  }

  #queue(report: Report): void {
    this.#outbox.push(report);
    this.#wakeup.wake();
  }

  async #deliver(list: ReportList): Promise<void> {
    while (!this.#closed) {
      try {
        await this.#send(list);
        this.#backoff.succeeded();
        for (const report of list) this.bytes -= bytesOfReport(report);
        return this.#onAnswered(list);
      } catch (error) {
        if (isRefusedValue(error) || isLockTimeout(error)) {
          this.#isolate(list, error as Error);
          // Even a report that no change can mend must not be sent in a tight loop.
          return await sleep(1);
        }
        if (!this.#closed) await this.#backoff.failed(error, LONGEST_PAUSE_MS);
      }
    }
  }

  #send(list: ReportList): Promise<unknown> {
    const { outcome } = list[0];
    const shared = [this.#worker, `{${list.map((report) => report.assignment).join()}}`];
    const texts = list.some((report) => report.outcome.text !== null)
      ? list.map((report) => report.outcome.text)
      : null;
    switch (outcome.type) {
      case "completed":
        return this.#link.query(COMPLETE_MANY, [...shared, texts]);
      case "failed":
      case "gave_up":
        return this.#link.query(FAIL_MANY, [...shared, texts, outcome.type === "failed"]);
      case "snoozed":
        return this.#link.query(RELEASE_MANY, [...shared, duration.encode(outcome.delay, "delay"), false]);
      case "backpressure":
        return this.#link.query(RELEASE_MANY, [...shared, "0", true]);
    }
  }

  #isolate(list: ReportList, error: Error): void {
    if (list.length > 1) {
      const size = Math.ceil(list.length / PARTS);
      while (list.length > 0) this.#retries.push(list.splice(-size) as ReportList);
    } else if (isLockTimeout(error)) {
      setTimeout(() => {
        this.#retries.push(list);
        this.#wakeup.wake();
      }, RETRY_LOCKED_AFTER_MS).unref();
    } else {
      const mended = { ...list[0], outcome: afterRefusal(list[0].outcome, error) };
      this.bytes += bytesOfReport(mended) - bytesOfReport(list[0]);
      this.#retries.push([mended]);
    }
  }
}
