/** Runs the test files whose names contain an argument, or all of them, on one Postgres. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startDatabase } from "../../src/testing/index.js";
import { PACKAGE_ROOT, prepareTemplate } from "./database.js";

async function main(): Promise<void> {
  const wanted = process.argv.slice(2);
  // The sources are listed, since `dist` keeps the output of files that are gone.
  const files = readdirSync(join(PACKAGE_ROOT, "test"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".test.ts") && (wanted.length === 0 || wanted.some((part) => file.includes(part))))
    .map((file) => join(PACKAGE_ROOT, "dist/test", file.replace(/ts$/, "js")));
  if (files.length === 0) throw new Error(`no test file matches ${wanted.join(" or ")}`);

  const server = await startDatabase();
  try {
    await prepareTemplate(server.url);
    const env = { ...process.env, TEST_SERVER_URL: server.url, DATABASE_URL: "" };
    const flags = ["--test", "--test-reporter=spec", "--test-timeout=300000"];
    const [status] = await once(spawn(process.execPath, [...flags, ...files], { env, stdio: "inherit" }), "exit");
    process.exitCode = status ?? 1;
  } finally {
    await server.stop();
  }
}

void main();
