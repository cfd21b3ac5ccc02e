import type { Settings } from "../settings.js";
import { Link } from "./link.js";

const TURNS = 4;

/**
 * Whether a pooler in transaction mode is on the way. One that reuses its latest server connection shows two clients
 * the same server process, and one that takes them in turn shows one client several.
 */
export async function isBehindPooler({ connection }: Settings): Promise<boolean> {
  const links = [new Link(connection), new Link(connection)];
  const seen: (string | undefined)[] = [];
  try {
    for (const link of links) {
      for (let turn = 0; turn < TURNS; turn++) {
        seen.push((await link.query<[string]>("select pg_backend_pid()", []))[0]?.[0]);
      }
    }
    return seen[0] === seen[TURNS] || seen.some((pid, index) => pid !== seen[index - (index % TURNS)]);
  } catch {
    // The worker's own loops outwait an outage, and are only slower if they listen in vain.
    return false;
  } finally {
    for (const link of links) link.close();
  }
}
