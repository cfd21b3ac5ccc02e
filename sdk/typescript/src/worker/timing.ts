import type { Logger } from "./logger.js";

/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const FIRST_PAUSE_MS = 10;

export function startTimer(ms: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(ms, LONGEST_TIMER_MS));
}

/** Waits until `promise` resolves or `ms` pass, and says whether it resolved. */
export async function resolvesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<boolean>((resolve) => {
    timer = startTimer(ms, () => resolve(false));
  });
  try {
    return await Promise.race([promise.then(() => true), expired]);
  } finally {
    clearTimeout(timer);
  }
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener("abort", () => resolve(), { once: true });
  });
}

/** Wakes one loop. A wake-up that comes while the loop is busy ends its next wait at once. */
export class Wakeup {
  #pending = false;
  #resolve: ((woken: boolean) => void) | undefined;
  #timer: NodeJS.Timeout | undefined;

  wake(): void {
    if (this.#resolve) this.#end(true);
    else this.#pending = true;
  }

  /** Says whether it was woken before `ms` passed. */
  wait(ms?: number): Promise<boolean> {
    if (this.#pending) {
      this.#pending = false;
      return Promise.resolve(true);
    }
    return new Promise((resolve) => {
      this.#resolve = resolve;
      if (ms !== undefined) this.#timer = startTimer(ms, () => this.#end(false));
    });
  }

  #end(woken: boolean): void {
    clearTimeout(this.#timer);
    this.#resolve?.(woken);
    this.#resolve = undefined;
  }
}

/** Paces the retries of a call that keeps failing. */
export class Backoff {
  readonly #purpose: string;
  readonly #logger: Logger;
  #failures = 0;

  constructor(purpose: string, logger: Logger) {
    this.#purpose = purpose;
    this.#logger = logger;
  }

  /** Warns of the first failure in a row. Pauses are random, so that a fleet does not return in step. */
  async failed(error: unknown, longestPauseMs: number): Promise<void> {
    if (this.#failures === 0) this.#logger.warn(`cannot ${this.#purpose}; trying again`, { error: String(error) });
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** this.#failures++, longestPauseMs);
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random() / 2)));
  }

  succeeded(): void {
    if (this.#failures > 0) this.#logger.info(`can ${this.#purpose} again`);
    this.#failures = 0;
  }
}
