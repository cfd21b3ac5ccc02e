// The limits and the use of the control group that this process is in, in either version of cgroups.

import { readFileSync } from "node:fs";
import { join, relative } from "node:path";

function read(...path: string[]): string {
  try {
    return readFileSync(join(...path), "utf8");
  } catch {
    return "";
  }
}

/** "No limit" is written as `max` or -1. */
function positive(text: string | undefined): number | undefined {
  return Number(text) > 0 ? Number(text) : undefined;
}

function statistic(group: string, file: string, name: string): number | undefined {
  return positive(new RegExp(`^${name} (\\d+)$`, "m").exec(read(group, file))?.[1]);
}

/** systemd's names have backslashes, which mountinfo writes in octal, as it does spaces. */
function unescaped(path: string): string {
  return path.replaceAll("\\040", " ").replaceAll("\\134", "\\");
}

/** The directory of the process's own group for a controller, then that of each above it that can be seen. */
function groupsOf(controller: string, memberships: string, mounts: string): string[] {
  const hasController = (list = "") => list.split(",").includes(controller);
  const entries = [...memberships.matchAll(/^\d+:([^:]*):(.*)$/gm)];
  // Where both versions are mounted, a controller belongs to the first if that has it.
  const [, controllers, path] =
    entries.find(([, list]) => hasController(list)) ?? entries.find(([, list]) => list === "") ?? [];
  if (path === undefined || path.startsWith("/..")) return [];
  // From the last, since a later mount hides an earlier one.
  for (const line of mounts.split("\n").reverse()) {
    const [mount = "", filesystem = ""] = line.split(" - ");
    const [type, , options] = filesystem.split(" ");
    if (controllers === "" ? type !== "cgroup2" : type !== "cgroup" || !hasController(options)) continue;
    const [, , , root = "", mountedAt = ""] = mount.split(" ").map(unescaped);
    // A container may have only its own part of the tree mounted.
    const names = relative(root, path).split("/").filter(Boolean);
    if (names[0] === "..") continue;
    return [...names.map((_, up) => join(mountedAt, ...names.slice(0, names.length - up))), mountedAt];
  }
  return [];
}

export class Cgroup {
  readonly #memory: string[];
  readonly #cpu: string[];
  readonly #cpuAccounting: string[];

  constructor(memberships = read("/proc/self/cgroup"), mounts = read("/proc/self/mountinfo")) {
    this.#memory = groupsOf("memory", memberships, mounts);
    this.#cpu = groupsOf("cpu", memberships, mounts);
    this.#cpuAccounting = groupsOf("cpuacct", memberships, mounts);
  }

  /** In bytes, or infinite. */
  memoryLimit(): number {
    const limitOf = (group: string) => positive(read(group, "memory.max") || read(group, "memory.limit_in_bytes"));
    return Math.min(...this.#memory.flatMap((group) => limitOf(group) ?? []));
  }

  /** Without caches. A group for which the controller is not enabled is counted in the one above. */
  memoryInUse(): number | undefined {
    return this.#memory.flatMap((group) => statistic(group, "memory.stat", "(?:anon|total_rss)") ?? [])[0];
  }

  /** In cores, or infinite. */
  cpuQuota(): number {
    const quotas = this.#cpu.flatMap((group) => {
      const limit = read(group, "cpu.max") || `${read(group, "cpu.cfs_quota_us")} ${read(group, "cpu.cfs_period_us")}`;
      const [quota, period] = limit.split(" ").map(positive);
      return quota && period ? quota / period : [];
    });
    return Math.min(...quotas);
  }

  /** All that the process's own group has used. */
  cpuSeconds(): number | undefined {
    const [group] = this.#cpuAccounting;
    if (group === undefined) return undefined;
    const nanoseconds = positive(read(group, "cpuacct.usage"));
    const microseconds = nanoseconds ? nanoseconds / 1e3 : statistic(group, "cpu.stat", "usage_usec");
    return microseconds && microseconds / 1e6;
  }
}
