import assert from "node:assert/strict";
import { test } from "node:test";
import { drizzle } from "drizzle-orm/node-postgres";
import { drizzle as onPostgresJs } from "drizzle-orm/postgres-js";
import { CamelCasePlugin, Kysely, ParseJSONResultsPlugin, PostgresDialect } from "kysely";
import { Pool } from "pg";
import { App, type Connection } from "../src/index.js";
import { fixture } from "./support/database.js";

type Transact = (pool: Pool, body: (connection: Connection) => Promise<void>) => Promise<void>;

const LIBRARIES: Record<string, Transact> = {
  async pg(pool, body) {
    const client = await pool.connect();
    try {
      await client.query("begin");
      await body(client);
      await client.query("commit");
    } catch (error) {
      await client.query("rollback");
      throw error;
    } finally {
      client.release();
    }
  },
  Drizzle: (pool, body) => drizzle(pool).transaction(body),
  "a savepoint of Drizzle": (pool, body) => drizzle(pool).transaction((outer) => outer.transaction(body)),
  Kysely(pool, body) {
    const plugins = [new CamelCasePlugin(), new ParseJSONResultsPlugin()];
    return new Kysely<{ documents: { id: number } }>({ dialect: new PostgresDialect({ pool }), plugins })
      .transaction()
      .execute(body);
  },
};

for (const [library, transact] of Object.entries(LIBRARIES)) {
  test(`jobs commit and roll back with a transaction of ${library}`, async (t) => {
    const { app, url, defer } = await fixture(t);
    const pool = new Pool({ connectionString: url }).on("error", () => {});
    defer(() => pool.end());
    const embed = app.job<{ snake_case: bigint }>("embed");
    const payload = { snake_case: 2n ** 64n };
    const enqueueThree = async (connection: Connection) => {
      const parent = await embed.enqueue(payload, { connection });
      const child = await embed.enqueue(payload, { connection, dependsOn: [parent] });
      await embed.enqueueMany([payload], { connection });
      const row = await child.read({ connection });
      assert.deepEqual([row.payload, row.dependsOn], [payload, [parent.id]]);
      assert.deepEqual(await app.jobs.find(), []);
    };

    const undone = transact(pool, (connection) =>
      enqueueThree(connection).then(() => Promise.reject(new Error("undo"))),
    );
    await assert.rejects(undone, /undo/);
    const refused = transact(
      pool,
      async (connection) => void (await embed.enqueue(payload, { connection, slots: -1 })),
    );
    await assert.rejects(refused, { name: "InvalidArgumentError", code: "22023", message: /^slots/ });
    await transact(pool, enqueueThree);
    assert.equal((await app.jobs.find()).length, 3);
  });
}

test("an app leaves the application's pool open", async (t) => {
  const { url, defer } = await fixture(t);
  const pool = new Pool({ connectionString: url }).on("error", () => {});
  defer(() => pool.end());
  const app = new App({ pool });
  await app.enqueue("a");
  await app.close();
  assert.equal((await pool.query("select from slotwise.jobs")).rowCount, 1);
});

test("Drizzle on postgres.js is refused before anything is sent", async () => {
  await assert.rejects(new App().enqueue("a", {}, { connection: onPostgresJs.mock() }), /must run on pg/);
});
