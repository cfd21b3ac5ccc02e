import { join } from "node:path";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type pg from "pg";
import { typedError } from "../database/failures.js";
import type { Fields, Level } from "./logger.js";
import type { Settings } from "./settings.js";

const HEARTBEAT_THREAD = join(__dirname, "heartbeat-thread.js");

export interface ThreadData {
  worker: string;
  config: pg.ClientConfig;
  /** A function cannot be sent to a thread, so the thread asks for its value. */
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

export type FromThread =
  | ({ type: "answer" } & HeartbeatAnswer)
  | { type: "reset" }
  | { type: "password" }
  | { type: "failed"; code: string; message: string }
  | { type: "log"; level: Level; message: string; fields: Fields | undefined };

export type ToThread = { type: "beat" } | { type: "usage"; usage: string } | { type: "password"; password: string };

export interface HeartbeatListener {
  answered(answer: HeartbeatAnswer): void;
  /** A connection has failed, so the others may be dead too, or lead to a demoted server. */
  reset(): void;
  /** No more heartbeats will be sent. */
  failed(error: unknown): void;
}

/** The thread that sends heartbeats, as the event loop sees it. */
export class Heartbeat {
  readonly #settings: Settings;
  readonly #listener: HeartbeatListener;
  readonly #port: MessagePort;
  readonly #thread: Worker;

  constructor(worker: string, settings: Settings, listener: HeartbeatListener) {
    const { port1, port2: port } = new MessageChannel();
    const { password, ...rest } = settings.connection;
    const asksForPassword = typeof password === "function";
    const config = asksForPassword ? rest : settings.connection;
    const workerData: ThreadData = { worker, config, asksForPassword, port };
    this.#settings = settings;
    this.#listener = listener;
    this.#port = port1;
    // The application's loaders and preloads have no business there, and would delay the first heartbeat.
    this.#thread = new Worker(HEARTBEAT_THREAD, { workerData, transferList: [port], execArgv: [] });
    this.#thread.on("error", (error) => listener.failed(error));
    this.#port.on("message", (message) => this.#handle(message));
  }

  beatNow(): void {
    this.#post({ type: "beat" });
  }

  /** Reads the thread's news without a turn of the event loop, for a handler that gives it none. */
  poll(): void {
    for (let news = receiveMessageOnPort(this.#port); news; news = receiveMessageOnPort(this.#port)) {
      this.#handle(news.message);
    }
  }

  async close(): Promise<void> {
    this.#port.removeAllListeners("message").close();
    await this.#thread.terminate();
  }

  #post(message: ToThread): void {
    this.#port.postMessage(message);
  }

  #handle(message: FromThread): void {
    switch (message.type) {
      case "answer":
        this.#listener.answered(message);
        this.#sendUsage();
        break;
      case "reset":
        this.#listener.reset();
        break;
      case "password":
        void this.#sendPassword();
        break;
      case "failed":
        this.#listener.failed(
          typedError(Object.assign(new Error(message.message), { code: message.code, severity: "ERROR" })),
        );
        break;
      case "log":
        this.#settings.logger[message.level](message.message, message.fields);
    }
  }

  #sendUsage(): void {
    const { usage, logger } = this.#settings;
    try {
      if (usage) this.#post({ type: "usage", usage: JSON.stringify(usage()) });
    } catch (error) {
      logger.warn("cannot measure the usage", { error: String(error) });
    }
  }

  async #sendPassword(): Promise<void> {
    const { connection, logger } = this.#settings;
    let password = "";
    try {
      if (typeof connection.password === "function") password = await connection.password();
    } catch (error) {
      logger.warn("cannot get the database's password", { error: String(error) });
    }
    this.#post({ type: "password", password });
  }
}
