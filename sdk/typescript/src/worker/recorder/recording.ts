import { LogBuffer } from "./log-buffer.js";

/** Until the queue's `log_limit` is known, only the worker's limit on all logs holds. */
const UNKNOWN_LIMIT = Number.POSITIVE_INFINITY;
/** A shorter log is not worth a call to learn its limit. */
const ASK_FOR_LIMIT_AT = 64 << 10;
const WRITE_BYTES = 1 << 20;

/** A part of a log, which is stored once for each `seq`, or else a progress. */
export interface Write {
  recording: Recording;
  text: string;
  seq: number | null;
  dropped: number;
}

/** What one attempt has recorded and the database does not have yet. */
export class Recording {
  readonly assignment: string;
  readonly log = new LogBuffer();
  progress: string | undefined;
  limit = UNKNOWN_LIMIT;
  /** Taken, and not answered yet. They are sent again before anything newer. */
  unanswered: Write[] = [];
  /** The worker no longer holds the assignment. */
  refused = false;
  #sentBytes = 0;
  #seq = 0;

  constructor(assignment: string) {
    this.assignment = assignment;
  }

  get isSent(): boolean {
    return this.unanswered.length === 0 && this.log.bytes === 0 && this.progress === undefined;
  }

  get needsLimit(): boolean {
    return this.limit === UNKNOWN_LIMIT && this.log.written > ASK_FOR_LIMIT_AT;
  }

  /** Whether the database has had all that it keeps, so that more only replaces the log's end. */
  get isPastLimit(): boolean {
    return this.#sentBytes >= this.limit;
  }

  shrinkTo(maxBytes: number): void {
    this.log.shrinkTo(maxBytes, this.limit / 2);
  }

  /** What to send next. A log that is past its limit keeps only its latest `share` bytes. */
  takeWrites(share: number): Write[] {
    if (this.unanswered.length > 0) return this.unanswered;
    this.shrinkTo(this.isPastLimit ? Math.min(share, this.limit) : this.limit);
    const part = this.log.take(WRITE_BYTES);
    if (part) {
      this.#sentBytes += part.bytes;
      this.unanswered.push({ recording: this, text: part.text, seq: this.#seq++, dropped: part.dropped });
    }
    if (this.progress !== undefined) {
      this.unanswered.push({ recording: this, text: this.progress, seq: null, dropped: 0 });
      this.progress = undefined;
    }
    return this.unanswered;
  }

  settle(write: Write): void {
    this.unanswered = this.unanswered.filter((other) => other !== write);
  }
}
