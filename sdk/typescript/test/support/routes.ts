/** Other ways to a test's database: one that can fail, and a pooler. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { chown, mkdtemp, rm, stat, writeFile } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, type PoolConfig } from "pg";
import { eventually, type Fixture } from "./database.js";

const ASK_FOR_PASSWORD = Buffer.from("R\0\0\0\x08\0\0\0\x03");
const READY_FOR_QUERY = "Z\0\0\0\x05I";

/** A URL as separate settings. The host of a test's database is the directory of its socket. */
export function partsOf(url: string) {
  const { host, port, user, database } = new Client(url);
  return { host, port, user, database } satisfies PoolConfig;
}

async function socketDirectory({ url, defer }: Fixture): Promise<{ directory: string; url: string }> {
  const directory = await mkdtemp(join(tmpdir(), "slotwise-"));
  defer(() => rm(directory, { recursive: true }));
  return { directory, url: Object.assign(new URL(url), { search: `host=${directory}` }).href };
}

export interface Relay {
  url: string;
  /** Breaks every connection, and refuses new ones until `restore`. */
  cut(): void;
  restore(): void;
  /** The connections that are open now carry nothing more, and stay open. */
  silence(): void;
  /** Breaks the connection that next sends `text`, once the server has finished with it. */
  loseReplyTo(text: string): Promise<void>;
}

/** With `password`, it lets only those pass who give it. */
export async function startRelay(fixture: Fixture, password?: string): Promise<Relay> {
  const { host, port } = partsOf(fixture.url);
  const { directory, url } = await socketDirectory(fixture);
  const sockets = new Set<Socket>();
  const doomed = new Map<string, () => void>();
  let isCut = false;
  const server = createServer((client) => {
    if (isCut) return void client.destroy();
    const upstream = connect(`${host}/.s.PGSQL.${port}`);
    let onLost: (() => void) | undefined;
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => {
        sockets.delete(socket);
        client.destroy();
        upstream.destroy();
      });
    }
    const forward = (data: Buffer) => {
      for (const [text, resolve] of doomed) if (data.includes(text) && doomed.delete(text)) onLost = resolve;
      upstream.write(data);
    };
    client.once("data", (startup) => {
      const admit = () => void client.on("data", forward).emit("data", startup);
      if (!password) return admit();
      client.once("data", (answer) => (answer.includes(password) ? admit() : client.destroy())).write(ASK_FOR_PASSWORD);
    });
    upstream.on("data", (data) => {
      if (!onLost) return void client.write(data);
      if (!data.includes(READY_FOR_QUERY)) return;
      client.destroy();
      onLost();
    });
  });
  await once(server.listen(`${directory}/.s.PGSQL.${port}`), "listening");
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  fixture.defer(() => {
    cut();
    server.close();
  });
  return {
    url,
    cut,
    restore() {
      isCut = false;
    },
    silence() {
      for (const socket of sockets) socket.removeAllListeners("data");
    },
    loseReplyTo: (text) => new Promise((resolve) => doomed.set(text, resolve)),
  };
}

/** Starts PgBouncer in transaction mode, on a Unix socket, and returns its URL. */
export async function startPooler(fixture: Fixture): Promise<string> {
  const { host, port, user } = partsOf(fixture.url);
  const { directory, url } = await socketDirectory(fixture);
  // As the server's user, since it too refuses to run as root.
  const { uid, gid } = await stat(host);
  await chown(directory, uid, gid);
  await writeFile(join(directory, "users"), `"${user}" ""\n`);
  await writeFile(
    join(directory, "pgbouncer.ini"),
    `[databases]\n* = host=${host} port=${port}\n[pgbouncer]\nunix_socket_dir = ${directory}\nlisten_port = ${port}\n` +
      "auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n",
  );
  // Debian keeps it where only root looks.
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const pooler = spawn("pgbouncer", ["pgbouncer.ini"], { cwd: directory, env, uid });
  let said = "";
  pooler.stderr.on("data", (text) => {
    said += text;
  });
  const ended = once(pooler, "exit");
  fixture.defer(() => pooler.kill("SIGKILL") && ended);
  await Promise.race([ended, eventually("PgBouncer is up", () => said.includes("process up"))]);
  return url;
}
