import { eventually, type Fixture } from "./database.js";

/** A worker that a test drives through SQL, so that the client is tested without this package's worker. */
export async function workerByHand({ sql }: Fixture, kinds: string[], name = "by-hand") {
  await sql("select slotwise.configure_pool('default', unhealthy_after => '1 hour', evict_after => '2 hours')");
  const [{ id }] = await sql("select slotwise.register_worker($1, $2, slots => 4) as id", name, kinds);
  let after = "0";
  return {
    id: id as string,
    /** Waits for the next assignment, and returns a way to call the worker functions on it. */
    async receive() {
      const next = async () => (await sql("select assignment from slotwise.receive($1, $2, 1)", id, after))[0];
      const { assignment } = await eventually("a job is assigned", next);
      after = assignment;
      return (name: string, ...values: unknown[]) =>
        sql(`select slotwise.${name}($1, $2, ${values.map((_, index) => `$${index + 3}`)})`, id, assignment, ...values);
    },
  };
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
