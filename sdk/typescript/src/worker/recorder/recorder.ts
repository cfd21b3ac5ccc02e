import { Wakeup } from "../timing.js";
import type { Recording, Write } from "./recording.js";

export const SEND_EVERY_MS = 200;
const MAX_UNSENT_BYTES = 24 << 20;
const CALL_BYTES = 4 << 20;
/** Logs that are past their limits share so much of each turn, down to the least. */
const SHARED_BYTES = 200 << 10;
const LEAST_SHARE = 16 << 10;
/** How long a database that answers heartbeats may leave a log untaken while a report waits for it. */
export const WITHHOLD_FOR_MS = 10_000;

interface Flush {
  done: Promise<void>;
  resolve: () => void;
  waitedMs: number;
}

/** Holds the unsent logs and progress of all attempts, in bounded memory. */
export class Recorder {
  /** Wakes the shipper when it has nothing else, or when somebody waits. */
  readonly due = new Wakeup();
  /** In the order of their turns. */
  readonly #unsent = new Set<Recording>();
  readonly #flushes = new Map<Recording, Flush>();
  /** At least the unsent bytes: what has been sent is subtracted only when this passes the limit. */
  #bytes = 0;
  #shrinkAt = MAX_UNSENT_BYTES;

  get isEmpty(): boolean {
    return this.#unsent.size === 0;
  }

  /** Whether the next call should not wait for its turn. */
  get isUrgent(): boolean {
    const hasBacklog = (recording: Recording) => recording.log.bytes > SHARED_BYTES && !recording.isPastLimit;
    return this.#flushes.size > 0 || [...this.#unsent].some(hasBacklog);
  }

  log(recording: Recording, text: string): void {
    const before = recording.log.bytes;
    recording.log.push(text.replaceAll("\0", "\ufffd"));
    this.#bytes += recording.log.bytes - before;
    this.#add(recording);
    if (this.#bytes > this.#shrinkAt) this.#shrink();
  }

  setProgress(recording: Recording, json: string): void {
    recording.progress = json;
    this.#add(recording);
  }

  /** Resolves once all of `recording` is stored or given up. Undefined if that is so already. */
  flush(recording: Recording): Promise<void> | undefined {
    if (!this.#unsent.has(recording)) return undefined;
    let flush = this.#flushes.get(recording);
    if (!flush) {
      let resolve = () => {};
      const done = new Promise<void>((resolveDone) => {
        resolve = resolveDone;
      });
      flush = { done, resolve, waitedMs: 0 };
      this.#flushes.set(recording, flush);
      this.due.wake();
    }
    return flush.done;
  }

  needingLimits(): Recording[] {
    return [...this.#unsent].filter((recording) => recording.needsLimit);
  }

  /** The writes of one call. Those who get into it go to the back of the line. */
  takeWrites(): Write[] {
    const recordings = [...this.#unsent];
    const share = Math.max(SHARED_BYTES / recordings.filter((each) => each.isPastLimit).length, LEAST_SHARE);
    const writes: Write[] = [];
    let bytes = 0;
    for (const recording of recordings) {
      if (bytes >= CALL_BYTES) break;
      for (const write of recording.takeWrites(share)) {
        writes.push(write);
        bytes += write.text.length;
      }
      this.#unsent.delete(recording);
      this.#unsent.add(recording);
    }
    return writes;
  }

  settle(write: Write): void {
    write.recording.settle(write);
    if (write.recording.isSent) this.forget(write.recording);
  }

  forget(recording: Recording): void {
    this.#unsent.delete(recording);
    this.#flushes.get(recording)?.resolve();
    this.#flushes.delete(recording);
  }

  /** Counts time in which the database answered. An outage is outwaited, since no report could pass either. */
  countWait(ms: number): void {
    for (const [recording, flush] of this.#flushes) {
      flush.waitedMs += ms;
      if (flush.waitedMs >= WITHHOLD_FOR_MS) this.forget(recording);
    }
  }

  forgetAll(): void {
    for (const recording of this.#unsent) this.forget(recording);
  }

  #add(recording: Recording): void {
    if (this.isEmpty) this.due.wake();
    this.#unsent.add(recording);
  }

  /** Logs lose what is past their limits first, and then the largest lose their middles. */
  #shrink(): void {
    const recordings = [...this.#unsent];
    const total = () => recordings.reduce((sum, recording) => sum + recording.log.bytes, 0);
    for (const recording of recordings) recording.shrinkTo(recording.limit);
    for (let most = MAX_UNSENT_BYTES / 2; total() > MAX_UNSENT_BYTES * 0.75 && most >= LEAST_SHARE / 2; most /= 2) {
      for (const recording of recordings) recording.shrinkTo(most);
    }
    this.#bytes = total();
    // Thousands of logs may be over the limit with only their last lines, and must not shrink at each one.
    this.#shrinkAt = Math.max(MAX_UNSENT_BYTES, this.#bytes + MAX_UNSENT_BYTES / 8);
  }
}
