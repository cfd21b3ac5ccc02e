// The cpu and memory of this machine, or of the container or service that the worker runs in.

import { availableParallelism, cpus, freemem, totalmem } from "node:os";
import { Cgroup } from "./cgroup.js";

type Amounts = { cpu: string; memory: number };

function millicores(cores: number): string {
  return `${Math.floor(cores * 1000)}m`;
}

function machineCpuSeconds(): number {
  return cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0) / 1000;
}

export function detectCapacity(): Amounts {
  const cgroup = new Cgroup();
  return {
    cpu: millicores(Math.min(availableParallelism(), cgroup.cpuQuota())),
    memory: Math.min(totalmem(), cgroup.memoryLimit()),
  };
}

/** Each call of the meter gives the mean cpu since the last. */
export function usageMeter(): () => Amounts {
  const cgroup = new Cgroup();
  const reading = () => ({ used: cgroup.cpuSeconds() ?? machineCpuSeconds(), at: performance.now() / 1000 });
  let last: ReturnType<typeof reading> | undefined;
  return () => {
    const [before, now] = [last, reading()];
    last = now;
    const cores = before ? Math.max(now.used - before.used, 0) / (now.at - before.at) : 0;
    return { cpu: millicores(cores), memory: cgroup.memoryInUse() ?? totalmem() - freemem() };
  };
}
