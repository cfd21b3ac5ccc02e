import { inAscii } from "../attempts/outcome.js";
import { isLockTimeout, isRefusedValue, Link } from "../link/link.js";
import { LOG_LIMITS, WRITE_RECORDS } from "../link/statements.js";
import type { Logger } from "../logger.js";
import type { Settings } from "../settings.js";
import { Backoff } from "../timing.js";
import { type Recorder, SEND_EVERY_MS } from "./recorder.js";
import type { Write } from "./recording.js";

const LONGEST_PAUSE_MS = 500;
const KEEP_CONNECTION_FOR_MS = 10_000;

/** Sends logs and progress over a connection of its own, which is open only while attempts record something. */
export class Shipper {
  readonly #worker: string;
  readonly #recorder: Recorder;
  readonly #logger: Logger;
  readonly #link: Link;
  #closed = false;

  constructor(worker: string, settings: Settings, recorder: Recorder) {
    this.#worker = worker;
    this.#recorder = recorder;
    this.#logger = settings.logger;
    this.#link = new Link(settings.connection);
  }

  async run(): Promise<void> {
    const recorder = this.#recorder;
    const backoff = new Backoff("send logs", this.#logger);
    while (!this.#closed) {
      if (recorder.isEmpty) {
        if (!(await recorder.due.wait(KEEP_CONNECTION_FOR_MS))) this.#link.close();
        continue;
      }
      if (!recorder.isUrgent) await recorder.due.wait(SEND_EVERY_MS);
      try {
        await this.#learnLimits();
        await this.#deliver(recorder.takeWrites());
        backoff.succeeded();
      } catch (error) {
        if (!this.#closed) await backoff.failed(error, LONGEST_PAUSE_MS);
      }
    }
  }

  reconnect(): void {
    this.#link.close();
  }

  close(): void {
    this.#closed = true;
    this.#link.close();
    this.#recorder.forgetAll();
    this.#recorder.due.wake();
  }

  async #learnLimits(): Promise<void> {
    const recordings = this.#recorder.needingLimits();
    if (recordings.length === 0) return;
    const assignments = recordings.map((recording) => recording.assignment);
    const limits = new Map(await this.#link.query<[string, string]>(LOG_LIMITS, [this.#worker, assignments]));
    for (const recording of recordings) recording.limit = Number(limits.get(recording.assignment));
  }

  /** A call that one write spoils is halved until that write is alone. */
  async #deliver(writes: Write[]): Promise<void> {
    const [first] = writes;
    if (!first || this.#closed) return;
    try {
      await this.#send(writes);
    } catch (error) {
      if (!isRefusedValue(error) && !isLockTimeout(error)) throw error;
      if (writes.length > 1) {
        await this.#deliver(writes.slice(0, writes.length >> 1));
        await this.#deliver(writes.slice(writes.length >> 1));
      } else if (isRefusedValue(error)) {
        this.#mend(first, error as Error);
      }
    }
  }

  async #send(writes: Write[]): Promise<void> {
    const rows = await this.#link.query<[string]>(WRITE_RECORDS, [
      this.#worker,
      writes.map((write) => write.recording.assignment),
      writes.map((write) => write.text),
      writes.map((write) => write.seq),
      writes.map((write) => write.dropped),
    ]);
    const notHeld = new Set(rows.flat());
    for (const write of writes) {
      this.#recorder.settle(write);
      if (!notHeld.has(write.recording.assignment)) continue;
      write.recording.refused = true;
      this.#recorder.forget(write.recording);
    }
  }

  #mend(write: Write, refusal: Error): void {
    if (write.seq === null) {
      this.#recorder.log(write.recording, `[slotwise: the progress was refused: ${refusal.message}]\n`);
    } else if (inAscii(write.text) !== write.text) {
      write.text = inAscii(write.text);
      return;
    } else {
      this.#logger.warn("a part of a job's log was refused", { error: refusal.message });
    }
    this.#recorder.settle(write);
  }
}
