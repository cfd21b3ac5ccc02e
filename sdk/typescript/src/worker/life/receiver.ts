import type pg from "pg";
import { type AssignmentRow, assignmentOf, bytesOf } from "../attempts/assignment.js";
import { type HeldAssignments, MAX_BYTES } from "../attempts/held.js";
import { Link } from "../link/link.js";
import { idsIn, OPEN_ASSIGNMENTS, RECEIVE } from "../link/statements.js";
import type { Settings } from "../settings.js";
import { Backoff, Wakeup } from "../timing.js";

/** More than a round places, so that one call fetches a round and shows that nothing is left. */
const MAX_COUNT = 2500;
const POLL_WHILE_LISTENING_MS = 500;
const QUICKEST_POLL_MS = 2;
const SLOWEST_POLL_MS = 200;
/** A large reply that arrives slowly ends early, since running into the time limit would lose all of it. */
const LARGE_REPLY_BYTES = 1 << 20;
const SLOW_REPLY_MS = 1000;

/** Fetches new assignments: when notified, and by polling. */
export class Receiver {
  readonly #worker: string;
  readonly #pollOnly: boolean;
  readonly #held: HeldAssignments;
  readonly #link: Link;
  readonly #backoff: Backoff;
  readonly #wakeup = new Wakeup();
  #after = "0";
  #maxCount = MAX_COUNT;
  #mustCompare = false;
  #closed = false;

  constructor(worker: string, settings: Settings, held: HeldAssignments, onStop: () => void) {
    this.#worker = worker;
    this.#pollOnly = settings.pollOnly;
    this.#held = held;
    this.#backoff = new Backoff("receive", settings.logger);
    const listen = async (client: pg.Client) => {
      client.on("notification", ({ payload }) => (payload === "stop" ? onStop() : this.wake()));
      await client.query(`listen ${client.escapeIdentifier(`slotwise_${worker}`)}`);
      // One may have come while nobody listened.
      onStop();
    };
    this.#link = new Link(settings.connection, async (client) => {
      // A connection that broke while idle fails no call, and the next may lead to another server.
      this.#mustCompare ||= this.#after !== "0";
      if (!settings.pollOnly) await listen(client);
    });
  }

  async run(): Promise<void> {
    let pollMs = QUICKEST_POLL_MS;
    while (!this.#closed) {
      if (!this.#held.hasRoom) {
        await this.#wakeup.wait(QUICKEST_POLL_MS);
        continue;
      }
      try {
        if (this.#mustCompare) await this.#compare();
        const asked = this.#maxCount;
        const count = await this.#receive();
        this.#backoff.succeeded();
        if (count > 0) pollMs = QUICKEST_POLL_MS;
        if (count >= Math.min(asked, this.#maxCount)) continue;
        const woken = await this.#wakeup.wait(this.#pollOnly ? pollMs : POLL_WHILE_LISTENING_MS);
        pollMs = woken ? QUICKEST_POLL_MS : Math.min(pollMs * 2, SLOWEST_POLL_MS);
      } catch (error) {
        this.#mustCompare = true;
        if (!this.#closed) await this.#backoff.failed(error, POLL_WHILE_LISTENING_MS);
      }
    }
  }

  wake(): void {
    this.#wakeup.wake();
  }

  /** Also compares what the worker holds with what the database has. */
  reconnect(): void {
    this.#mustCompare = true;
    this.#link.close();
  }

  close(): void {
    this.#closed = true;
    this.#link.close();
    this.wake();
  }

  async #receive(): Promise<number> {
    let bytes = 0;
    let largeSince: number | undefined;
    const rows = await this.#link.query<AssignmentRow>(RECEIVE, [this.#worker, this.#after, this.#maxCount], (row) => {
      bytes += bytesOf(row);
      if (bytes <= LARGE_REPLY_BYTES) return false;
      largeSince ??= performance.now();
      return bytes > MAX_BYTES || performance.now() - largeSince > SLOW_REPLY_MS;
    });
    const last = rows.at(-1);
    if (last) {
      this.#after = last[0];
      // Aim well under the limit, because to stop in the middle of a reply costs the connection.
      this.#maxCount = Math.min(Math.ceil(MAX_BYTES / 4 / (bytes / rows.length)), MAX_COUNT);
      this.#held.accept(rows.map(assignmentOf));
    }
    this.#held.forgetEarlyReports(this.#after);
    return rows.length;
  }

  /** A failover to a standby that was behind reopens reported assignments and forgets others. */
  async #compare(): Promise<void> {
    this.#mustCompare = false;
    const [row] = await this.#link.query<[string]>(OPEN_ASSIGNMENTS, [this.#worker, this.#after]);
    const open = idsIn(row?.[0] ?? "");
    this.#held.reconcile(new Set(open));
    this.#held.forgetEarlyReports(this.#after);
    this.#after = open.at(-1) ?? "0";
  }
}
