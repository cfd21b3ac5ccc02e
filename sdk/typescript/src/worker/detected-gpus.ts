// The machine's GPUs and their use, as `slotwise gpus` finds them.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { slotwiseBinary } from "../binary.js";
import { InvalidArgumentError, SlotwiseError } from "../errors.js";
import type { Resources } from "../options.js";
import type { Labels } from "./context/context.js";
import { standardErrorLogger } from "./logger.js";
import type { WorkerOptions } from "./options.js";

interface Found {
  devices: Record<string, string[]>;
  device_memory: Record<string, number[]>;
  labels: Labels;
  usage: Resources;
  warnings: string[];
}

/** Calls `work` with the GPUs added to the options, unless the worker is shut down first. What the options say wins. */
export async function withDetectedGpus(
  options: WorkerOptions,
  work: (options: WorkerOptions) => Promise<void>,
): Promise<void> {
  const { usage, signal, forceSignal, logger = standardErrorLogger() } = options;
  if (options.devices?.gpu) {
    throw new InvalidArgumentError(
      "--detect-gpus and --device gpu both declare the GPUs; to detect only some, set CUDA_VISIBLE_DEVICES",
    );
  }
  if (signal?.aborted || forceSignal?.aborted) return;
  const returned = new AbortController();
  const { lines, ended } = start(usage !== undefined, returned.signal);
  try {
    const shutDown = new Promise<undefined>((resolve) => {
      for (const given of [signal, forceSignal]) {
        given?.addEventListener("abort", () => resolve(undefined), { signal: returned.signal });
      }
    });
    const first = await Promise.race([once(lines, "line"), ended, shutDown]);
    if (first === undefined) return;
    if (typeof first === "string") throw new SlotwiseError(first);
    const found: Found = JSON.parse(first[0]);
    for (const warning of found.warnings) logger.warn(warning);

    let inUse = found.usage;
    lines.on("line", (line) => {
      inUse = JSON.parse(line).usage;
    });
    void ended.then((cause) => {
      inUse = {};
      if (usage && !returned.signal.aborted) logger.warn(`the use of the GPUs is no longer reported: ${cause}`);
    });
    await work({
      ...options,
      devices: { ...options.devices, ...found.devices },
      deviceMemory: { ...found.device_memory, ...options.deviceMemory },
      labels: { ...found.labels, ...options.labels },
      usage: usage && (() => ({ ...inUse, ...usage() })),
    });
  } finally {
    returned.abort();
  }
}

/** `ended` resolves to why the program has. */
function start(watch: boolean, signal: AbortSignal) {
  const flags = ["gpus", "--json", "--log-level=off", ...(watch ? ["--watch"] : [])];
  // Detached, Ctrl-C does not reach it. It ends when its output is closed.
  const program = spawn(slotwiseBinary(), flags, { stdio: ["ignore", "pipe", "pipe"], detached: true, signal });
  let written = "";
  program.stderr.setEncoding("utf8").on("data", (text) => {
    written += text;
  });
  const ended = once(program, "close").then(
    ([status, killedBy]) => {
      const complaint = written.trim().replace(/^error: /, "");
      if (status === 1 && complaint) return complaint;
      return `\`slotwise gpus\` ended with status ${status ?? killedBy}${complaint && `: ${complaint}`}`;
    },
    (error) =>
      `cannot run ${slotwiseBinary()} (${error.code}); detecting GPUs needs the slotwise binary, so install it or set SLOTWISE_BIN`,
  );
  return { lines: createInterface(program.stdout), ended };
}
