/** Other ways to a test's database: one that asks for a password, one that can go silent, and a pooler. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { chown, mkdtemp, rm, stat, writeFile } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, type PoolConfig } from "pg";
import { eventually, type Fixture } from "./database.js";

const ASK_FOR_PASSWORD = Buffer.from("R\0\0\0\x08\0\0\0\x03");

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

/** Starts a relay, on which `serve` connects each client to its own connection to the server. Returns its URL. */
async function startRelay(fixture: Fixture, serve: (client: Socket, upstream: Socket) => void): Promise<string> {
  const { host, port } = partsOf(fixture.url);
  const { directory, url } = await socketDirectory(fixture);
  const sockets = new Set<Socket>();
  const server = createServer((client) => {
    const upstream = connect(`${host}/.s.PGSQL.${port}`);
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => {
        client.destroy();
        upstream.destroy();
      });
    }
    serve(client, upstream);
  });
  await once(server.listen(`${directory}/.s.PGSQL.${port}`), "listening");
  fixture.defer(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return url;
}

/** Starts a relay that lets only those pass who give the password, and returns its URL. */
export function startPasswordRelay(fixture: Fixture, password: string): Promise<string> {
  return startRelay(fixture, (client, upstream) => {
    client.once("data", (startup) => {
      const admit = () => {
        upstream.write(startup);
        client.pipe(upstream).pipe(client);
      };
      client.once("data", (answer) => (answer.includes(password) ? admit() : client.destroy())).write(ASK_FOR_PASSWORD);
    });
  });
}

/** After `silence`, the connections that were open stay open, and carry nothing more. */
export async function startSilenceableRelay(fixture: Fixture): Promise<{ url: string; silence(): void }> {
  const open: Socket[] = [];
  const url = await startRelay(fixture, (client, upstream) => {
    open.push(client, upstream);
    client.pipe(upstream).pipe(client);
  });
  const silence = () => {
    for (const socket of open) socket.unpipe().resume();
  };
  return { url, silence };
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
