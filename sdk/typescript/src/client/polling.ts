import { setTimeout as sleep } from "node:timers/promises";
import { InvalidArgumentError, SlotwiseError } from "../errors.js";

/** When to stop waiting. The job goes on. */
export interface WaitOptions {
  /** Rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Milliseconds after which it rejects with an error named `TimeoutError`. */
  timeout?: number | undefined;
}

const FIRST_PAUSE = 2;
const FIRST_TIME_LIMIT = 5_000;
const LONGEST_TIME_LIMIT = 120_000;
const LONGEST_TIMER = 2 ** 31 - 1;

/** Repeats a read at a slowing pace, through outages, and holds no connection in between. */
export class Poller {
  readonly #signal: AbortSignal | undefined;
  readonly #deadline: number;
  #pause = FIRST_PAUSE;

  constructor(
    options: WaitOptions,
    private readonly longestPause = 500,
  ) {
    if (typeof options !== "object") throw new InvalidArgumentError("options: must be an object, as { timeout: 5000 }");
    const { signal, timeout = Number.POSITIVE_INFINITY } = options;
    if (typeof timeout !== "number") throw new InvalidArgumentError("timeout: must be a number of milliseconds");
    this.#signal = signal;
    this.#deadline = performance.now() + timeout;
  }

  /** What `read` returns once the database answers. */
  async read<T>(read: (options: { timeLimit: number }) => Promise<T>): Promise<T> {
    // The limit grows because the connection may only be slow, and the row large.
    for (let timeLimit = FIRST_TIME_LIMIT; ; timeLimit = Math.min(timeLimit + 1000, LONGEST_TIME_LIMIT)) {
      try {
        return await this.untilStopped(() => read({ timeLimit }));
      } catch (error) {
        if (!(error instanceof SlotwiseError && error.transient)) throw error;
      }
      await this.pause();
    }
  }

  async pause(): Promise<void> {
    await this.untilStopped(() => sleep(this.#pause));
    this.#pause = Math.min(this.#pause * 1.5, this.longestPause);
  }

  /** Goes back to short pauses. */
  hurry(): void {
    this.#pause = FIRST_PAUSE;
  }

  /** What `work` returns, unless the signal or the time-out comes first. */
  async untilStopped<T>(work: () => Promise<T>): Promise<T> {
    const signal = this.#signal;
    signal?.throwIfAborted();
    const left = this.#deadline - performance.now();
    let timer: NodeJS.Timeout | undefined;
    let abort = () => {};
    try {
      return await new Promise<T>((resolve, reject) => {
        const timeOut = () => reject(new DOMException("the wait timed out", "TimeoutError"));
        if (!(left > 0)) return timeOut();
        if (left <= LONGEST_TIMER) timer = setTimeout(timeOut, left);
        abort = () => reject(signal?.reason);
        signal?.addEventListener("abort", abort);
        work().then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}
