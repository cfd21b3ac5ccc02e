// How a worker joins the fleet and leaves it.

import { typedError } from "../../database/failures.js";
import { SlotwiseError } from "../../errors.js";
import { ReplacedError } from "../errors.js";
import { Link, sqlState } from "../link/link.js";
import { DEREGISTER, HEARTBEAT, REGISTER, WITHDRAW_COPIES } from "../link/statements.js";
import type { Settings } from "../settings.js";
import { Backoff, resolvesWithin } from "../timing.js";

const NAME_IN_USE = "55006";
const FIRST_CALL_WITHIN_MS = 30_000;
const LAST_CALL_WITHIN_MS = 2000;
const LONGEST_PAUSE_MS = 1000;

/**
 * Begins a life and returns its id, or nothing if the worker is shut down or was taken over meanwhile.
 * Only a worker that has had a `previous` life outwaits an outage.
 */
export async function register(settings: Settings, previous?: string): Promise<string | undefined> {
  const link = new Link(settings.connection);
  const backoff = new Backoff("register", settings.logger);
  const giveUp = () => link.close();
  if (!previous) link.setTimeLimit(FIRST_CALL_WITHIN_MS);
  settings.shutdown.addEventListener("abort", giveUp);
  try {
    while (!settings.shutdown.aborted) {
      try {
        return await registerOn(link, settings, previous);
      } catch (thrown) {
        if (settings.shutdown.aborted) break;
        const error = typedError(thrown);
        const mayPass = error instanceof SlotwiseError ? error.transient : sqlState(thrown) === "";
        if (!previous || !mayPass) throw error;
        await backoff.failed(error, LONGEST_PAUSE_MS);
      }
    }
    return undefined;
  } finally {
    settings.shutdown.removeEventListener("abort", giveUp);
    link.close();
  }
}

async function registerOn(link: Link, settings: Settings, previous: string | undefined): Promise<string | undefined> {
  try {
    return (await link.query<[string]>(REGISTER, [...settings.registration, previous]))[0]?.[0];
  } catch (error) {
    if (sqlState(error) !== NAME_IN_USE) throw error;
    const [[, , , takenOver] = []] = await link.query(HEARTBEAT, [previous, null]);
    if (takenOver === "t") return undefined;
    throw new ReplacedError(settings.name);
  }
}

/** Keeps trying until `over` aborts. The database knows which attempts are copies, and when to stop them. */
export async function withdrawCopies(worker: string, { connection, logger }: Settings, over: AbortSignal) {
  const link = new Link(connection);
  const backoff = new Backoff("take copies out of endpoints", logger);
  over.addEventListener("abort", () => link.close());
  while (!over.aborted) {
    try {
      await link.query(WITHDRAW_COPIES, [worker]);
      break;
    } catch (error) {
      if (!over.aborted) await backoff.failed(error, LONGEST_PAUSE_MS);
    }
  }
  link.close();
}

/** Whatever is still open is released, rather than lost. */
export async function deregister(worker: string, { connection, logger }: Settings): Promise<void> {
  const link = new Link(connection);
  const leaving = link.query(DEREGISTER, [worker]).then(
    () => logger.info("deregistered"),
    (error) => logger.warn("cannot deregister; the worker will be evicted instead", { error: String(error) }),
  );
  await resolvesWithin(LAST_CALL_WITHIN_MS, leaving);
  link.close();
  await leaving;
}
