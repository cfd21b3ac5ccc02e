import type { HeldAssignments } from "../attempts/held.js";
import { Link } from "../link/link.js";
import { ADJUST_PREFETCH } from "../link/statements.js";
import type { Settings } from "../settings.js";
import { Backoff, Wakeup } from "../timing.js";

/** While there is nothing to tell the database, which otherwise names the period. */
const IDLE_PERIOD_MS = 100;
const LONGEST_PAUSE_MS = 500;

type Adjustment = [slots: string, handBack: string, nextIn: string];

/** Tells the database how the worker's jobs go, so that it sizes the extra slots, and hands back what waits too long. */
export class AutoPrefetch {
  readonly #worker: string;
  readonly #held: HeldAssignments;
  readonly #link: Link;
  readonly #backoff: Backoff;
  readonly #wakeup = new Wakeup();
  #mayHaveExtraSlots = false;
  #closed = false;

  constructor(worker: string, settings: Settings, held: HeldAssignments) {
    this.#worker = worker;
    this.#held = held;
    this.#link = new Link(settings.connection);
    this.#backoff = new Backoff("adjust the prefetch", settings.logger);
  }

  async run(): Promise<void> {
    let [since, periodMs] = [performance.now(), IDLE_PERIOD_MS];
    while (!(await this.#wakeup.wait(periodMs)) && !this.#closed) {
      const elapsedMs = performance.now() - since;
      since += elapsedMs;
      try {
        periodMs = await this.#adjust(elapsedMs);
      } catch (error) {
        if (!this.#closed) await this.#backoff.failed(error, LONGEST_PAUSE_MS);
      }
    }
  }

  reconnect(): void {
    this.#link.close();
  }

  close(): void {
    this.#closed = true;
    this.#wakeup.wake();
    this.#link.close();
  }

  /** Returns the next period. */
  async #adjust(elapsedMs: number): Promise<number> {
    const { finished, busyMs, longestWaitMs } = this.#held.takePace();
    if (!this.#mayHaveExtraSlots && finished === 0 && longestWaitMs === undefined) return IDLE_PERIOD_MS;
    // A call that fails may have committed.
    this.#mayHaveExtraSlots = true;
    const values = [this.#worker, elapsedMs / 1000, finished, busyMs / 1000, (longestWaitMs ?? 0) / 1000];
    const [[slots, handBack, nextIn]] = (await this.#link.query(ADJUST_PREFETCH, values)) as [Adjustment];
    this.#backoff.succeeded();
    this.#mayHaveExtraSlots = slots !== "0";
    if (handBack === "t") this.#held.handBackPrefetched();
    return Number(nextIn) * 1000;
  }
}
