import { MessageChannel, type MessagePort, receiveMessageOnPort, type Worker } from "node:worker_threads";
import { typedError } from "../../database/failures.js";
import type { Settings } from "../settings.js";
import { type FromSender, type HeartbeatAnswer, HeartbeatSender, type ToSender } from "./sender.js";
import { startThread } from "./thread.js";

export interface HeartbeatListener {
  answered(answer: HeartbeatAnswer): void;
  /** A connection has failed, so the others may be dead too, or lead to a demoted server. */
  reset(): void;
  /** No more heartbeats will be sent. */
  failed(error: unknown): void;
}

/** The sender of heartbeats, as the event loop sees it. */
export class Heartbeat {
  readonly #settings: Settings;
  readonly #listener: HeartbeatListener;
  readonly #port: MessagePort;
  readonly #thread: Worker | undefined;

  constructor(worker: string, settings: Settings, listener: HeartbeatListener) {
    const { port1, port2: port } = new MessageChannel();
    const { password, ...rest } = settings.connection;
    const asksForPassword = typeof password === "function";
    const config = asksForPassword ? rest : settings.connection;
    const data = { worker, config, asksForPassword, port };
    this.#settings = settings;
    this.#listener = listener;
    this.#port = port1;
    const thread = startThread(data);
    if (typeof thread === "string") {
      const risk = "heartbeats run on the event loop, so a handler that blocks it gets this worker evicted";
      settings.logger.warn(risk, { cause: thread });
      new HeartbeatSender(data).run().catch((error) => listener.failed(error));
    } else {
      this.#thread = thread.on("error", (error) => listener.failed(error));
    }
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
    await this.#thread?.terminate();
  }

  #post(message: ToSender): void {
    this.#port.postMessage(message);
  }

  #handle(message: FromSender): void {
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
