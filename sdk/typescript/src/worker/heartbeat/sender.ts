import { setTimeout as sleep } from "node:timers/promises";
import type { MessagePort } from "node:worker_threads";
import type pg from "pg";
import { isRefusedValue, Link, sqlState } from "../link/link.js";
import { HEARTBEAT, idsIn, STOPS } from "../link/statements.js";
import { type Fields, type Level, loggerOf } from "../logger.js";
import { Backoff, resolvesWithin, Wakeup } from "../timing.js";

/** Stands in for `next_in` until the first answer. */
const FIRST_INTERVAL_MS = 500;
const SHORTEST_HEAD_START_MS = 200;
/** A stream of stops shares its heartbeats. */
const SHORTEST_GAP_MS = 10;
/** No access, no schema, no function. */
const LASTING_ERRORS = ["42501", "3F000", "42883"];

export interface SenderData {
  worker: string;
  config: pg.ClientConfig;
  /** A function cannot be sent to a thread, so the sender asks for its value. */
  asksForPassword: boolean;
  port: MessagePort;
}

export interface HeartbeatAnswer {
  status: string;
  stops: [assignment: string, reason: string | undefined][];
  intervalMs: number;
  takenOver: boolean;
  epoch: string;
}

export type FromSender =
  | ({ type: "answer" } & HeartbeatAnswer)
  | { type: "reset" }
  | { type: "password" }
  | { type: "failed"; code: string; message: string }
  | { type: "log"; level: Level; message: string; fields: Fields | undefined };

export type ToSender = { type: "beat" } | { type: "usage"; usage: string } | { type: "password"; password: string };

type Answer = [status: string, stop: string, nextIn: string, takenOver: "t" | "f", epoch: string];

/** Sends the heartbeats of one life until its port closes. It speaks only through that port, so a thread can run it. */
export class HeartbeatSender {
  readonly #worker: string;
  readonly #config: pg.ClientConfig;
  readonly #port: MessagePort;
  readonly #logger = loggerOf((level, message, fields) => this.#post({ type: "log", level, message, fields }));
  readonly #beatNow = new Wakeup();
  readonly #awaitingPassword: ((password: string) => void)[] = [];
  #link: Link;
  #intervalMs = FIRST_INTERVAL_MS;
  #usage: string | null = null;
  #closed = false;

  constructor({ worker, config, asksForPassword, port }: SenderData) {
    this.#worker = worker;
    this.#config = asksForPassword ? { ...config, password: () => this.#askForPassword() } : config;
    this.#port = port;
    this.#link = new Link(this.#config);
    port.on("message", (message: ToSender) => {
      if (message.type === "beat") this.#beatNow.wake();
      else if (message.type === "usage") this.#usage = message.usage;
      else this.#awaitingPassword.shift()?.(message.password);
    });
    port.on("close", () => {
      this.#closed = true;
      this.#link.close();
      this.#beatNow.wake();
    });
  }

  async run(): Promise<void> {
    const backoff = new Backoff("send a heartbeat", this.#logger);
    while (!this.#closed) {
      try {
        const [status, stop, nextIn, takenOver, epoch] = await this.#beat();
        backoff.succeeded();
        const intervalMs = Number(nextIn) * 1000;
        this.#intervalMs = intervalMs;
        const stops = await this.#withReasons(idsIn(stop));
        this.#post({ type: "answer", status, stops, intervalMs, takenOver: takenOver === "t", epoch });
        if (status === "evicted" || status === "replaced") break;
        // Twice the silence that a pool allows, so that a slow answer is awaited while it can matter.
        this.#link.setTimeLimit(Math.max(intervalMs, FIRST_INTERVAL_MS) * 6);
        await sleep(SHORTEST_GAP_MS);
        await this.#beatNow.wait(Math.max(intervalMs - SHORTEST_GAP_MS, 0));
      } catch (error) {
        const code = sqlState(error);
        if (LASTING_ERRORS.includes(code)) {
          this.#post({ type: "failed", code, message: (error as Error).message });
          break;
        }
        this.#post({ type: "reset" });
        if (!this.#closed) await backoff.failed(error, this.#intervalMs / 2);
      }
    }
    this.#link.close();
  }

  #post(message: FromSender): void {
    this.#port.postMessage(message);
  }

  #askForPassword(): Promise<string> {
    this.#post({ type: "password" });
    return new Promise((resolve) => this.#awaitingPassword.push(resolve));
  }

  /** Usage that is refused must not cost the worker its life. */
  async #beat(): Promise<Answer> {
    try {
      return await this.#send();
    } catch (error) {
      if (this.#usage === null || !isRefusedValue(error)) throw error;
      this.#logger.warn("the measured usage was refused", { error: String(error) });
      this.#usage = null;
      return await this.#send();
    }
  }

  /**
   * A slow server and a dead connection look alike. So the first call keeps waiting while new connections race it:
   * a short time limit alone would never reach a slow server, and a long one would get the worker evicted.
   */
  async #send(): Promise<Answer> {
    const headStart = Math.max(this.#intervalMs / 2, SHORTEST_HEAD_START_MS);
    const first = this.#sendOn(this.#link);
    for (let limit = headStart * 3; !(await resolvesWithin(headStart, first)); ) {
      const spare = new Link(this.#config);
      const second = this.#sendOn(spare).catch(() => undefined);
      const race = Promise.race([first, second]);
      let won: Awaited<typeof race>;
      try {
        if (await resolvesWithin(limit, race)) won = await race;
        else limit *= 2;
      } finally {
        if (won?.link !== spare) spare.close();
      }
      if (won?.link === spare) {
        this.#logger.warn("a connection to the database went silent, and was replaced");
        this.#link.close();
        this.#link = spare;
        this.#post({ type: "reset" });
        return won.answer;
      }
    }
    return (await first).answer;
  }

  async #sendOn(link: Link): Promise<{ link: Link; answer: Answer }> {
    const [answer] = await link.query<Answer>(HEARTBEAT, [this.#worker, this.#usage]);
    return { link, answer: answer as Answer };
  }

  /** Without an answer, the assignments are stopped all the same. */
  async #withReasons(assignments: string[]): Promise<HeartbeatAnswer["stops"]> {
    if (assignments.length === 0) return [];
    const asking = this.#link.query<[string, string]>(STOPS, [this.#worker]).catch((error) => {
      this.#logger.warn("cannot ask why jobs must stop", { error: String(error) });
      return [];
    });
    if (!(await resolvesWithin(Math.max(this.#intervalMs, FIRST_INTERVAL_MS), asking))) this.#link.close();
    const reasons = new Map(await asking);
    return assignments.map((assignment) => [assignment, reasons.get(assignment)]);
  }
}
