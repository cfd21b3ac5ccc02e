/** Uses the package as others will: packed, and installed outside the checkout. */

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { promisify } from "node:util";
import { build } from "esbuild";
import { fixture, PACKAGE_ROOT } from "./support/database.js";

const MODULE_SYSTEMS = ["module", "commonjs"];

/** What the guide's later examples take for granted. `support/follow-guide.ts` supplies it. */
const PRELUDE = `
  import { app, countWords } from "./tasks.js";
  declare const loadModel: Function, unloadModel: Function, trainOneEpoch: Function, uploadWeights: Function;
  declare const db: import("drizzle-orm/node-postgres").NodePgDatabase, credits: import("drizzle-orm/pg-core").PgTable;
  declare global { var train: import("slotwise").Job<{ epochs: number }> }
`;

const REQUIRE_FOR_PG = 'const require = (await import("node:module")).createRequire(import.meta.url);';

async function run(cwd: string, [program = "", ...flags]: string[], env = process.env): Promise<string> {
  const finished = promisify(execFile)(program, flags, { cwd, env });
  return (await finished.catch((error) => assert.fail(`${error.message}${error.stdout}`))).stdout;
}

async function guideBlocks(): Promise<string[]> {
  const guide = await readFile(join(PACKAGE_ROOT, "../../docs/reference/typescript.md"), "utf8");
  return Array.from(guide.matchAll(/^```ts\n(.*?)^```/gms), ([, code = ""]) => code);
}

function compile(project: string, files: string[], ...flags: string[]): Promise<string> {
  const tsc = join(PACKAGE_ROOT, "node_modules/.bin/tsc");
  return run(project, [tsc, "--strict", "--target", "es2022", "--module", "nodenext", ...flags, ...files]);
}

/** Runs `main.js` beside a worker, and returns what that worker logged. */
async function runFirstExample(t: TestContext, cwd: string, [program = "", ...flags]: string[]): Promise<string> {
  const { url, defer } = await fixture(t, { scheduler: true });
  const env = { ...process.env, DATABASE_URL: url, NO_COLOR: "1" };
  const worker = spawn(program, flags, { cwd, env });
  const said = text(worker.stderr);
  defer(() => worker.kill() && said);
  assert.equal(await run(cwd, [process.execPath, "main.js"], env), "4\n");
  worker.kill();
  return said;
}

test("the installed package runs the guide", async (t) => {
  const project = await mkdtemp(join(tmpdir(), "slotwise-package-"));
  t.after(() => rm(project, { recursive: true }));
  // `prepack` would rebuild `dist` under the other tests.
  const tarball = await run(PACKAGE_ROOT, [
    "npm",
    "pack",
    "--silent",
    "--ignore-scripts",
    "--pack-destination",
    project,
  ]);
  await writeFile(join(project, "package.json"), "{}");
  await run(project, ["npm", "install", "--prefer-offline", "--no-audit", `./${tarball.trim()}`, "@types/node@20"]);

  const [tasks = "", main = "", ...others] = await guideBlocks();
  for (const type of MODULE_SYSTEMS) {
    await mkdir(join(project, type));
    await writeFile(join(project, type, "package.json"), JSON.stringify({ type }));
    await writeFile(join(project, type, "tasks.ts"), tasks);
    await writeFile(join(project, type, "main.ts"), main);
  }
  await compile(
    project,
    MODULE_SYSTEMS.map((type) => `${type}/main.ts`),
  );

  for (const type of MODULE_SYSTEMS) {
    await t.test(`its first example, as ${type}`, async (t) => {
      await runFirstExample(t, join(project, type), [join(project, "node_modules/.bin/slotwise-worker"), "./tasks.js"]);
    });
  }

  await writeFile(join(project, "module/worker.js"), 'import { app } from "./tasks.js"; app.runWorker();');
  for (const [format, hasThread] of [
    ["cjs", false],
    ["esm", true],
  ] as const) {
    await t.test(`its first example, bundled as ${format} with${hasThread ? "" : "out"} the thread`, async (t) => {
      const outdir = await mkdtemp(join(tmpdir(), "slotwise-bundle-"));
      t.after(() => rm(outdir, { recursive: true }));
      await writeFile(join(outdir, "package.json"), JSON.stringify({ type: format === "esm" ? "module" : "commonjs" }));
      const thread = hasThread ? { "slotwise-heartbeat": "slotwise/heartbeat" } : undefined;
      const entryPoints = { main: "module/main.js", worker: "module/worker.js", ...thread };
      const banner = { js: format === "esm" ? REQUIRE_FOR_PG : "" };
      await build({ absWorkingDir: project, entryPoints, bundle: true, platform: "node", format, banner, outdir });
      const said = await runFirstExample(t, outdir, [process.execPath, "worker.js"]);
      assert.equal(said.includes("heartbeats run on the event loop"), !hasThread, said);
    });
  }

  const link = (name: string) => symlink(join(PACKAGE_ROOT, "node_modules", name), join(project, "node_modules", name));

  await t.test("both module systems get the same exports", async () => {
    await link("@opentelemetry");
    const script = `
      for (const entry of ["slotwise", "slotwise/testing", "slotwise/opentelemetry"]) {
        import(entry).then((esm) => console.log(Object.entries(require(entry)).every(([name, it]) => esm[name] === it)));
      }`;
    assert.equal(await run(project, [process.execPath, "--eval", script], { NO_COLOR: "1" }), "true\n".repeat(3));
  });

  await t.test("its other examples compile and run", async (t) => {
    await Promise.all([link("zod"), link("drizzle-orm")]);
    const files = others.map((_, index) => `module/example${index}.ts`);
    for (const [index, file] of files.entries()) {
      await writeFile(join(project, file), PRELUDE + others[index]);
    }
    await compile(project, files, "--skipLibCheck");

    const { url } = await fixture(t, { scheduler: true });
    const compiled = files.map((file) => join(project, file.replace(/ts$/, "js")));
    // With that variable, the example's own tests would report to this runner.
    const env = { ...process.env, DATABASE_URL: url, NODE_TEST_CONTEXT: undefined };
    await run(project, [process.execPath, join(__dirname, "support/follow-guide.js"), ...compiled], env);
  });
});
