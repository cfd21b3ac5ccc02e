//! The cpu and memory of this machine, or of the container that the worker runs in.

use std::{fs, thread, time::Instant};

use sysinfo::System;

use crate::Quantity;

pub(super) struct Machine {
    system: System,
    /// The cgroup's cpu seconds at the last measurement, and when that was.
    last_reading: Option<(f64, Instant)>,
}

impl Machine {
    pub(super) fn new() -> Self {
        Self { system: System::new(), last_reading: None }
    }

    pub(super) fn capacity(&mut self) -> [(&'static str, Quantity); 2] {
        let whole_cores = thread::available_parallelism().map_or(1, usize::from) as f64;
        // The count of whole cores knows the container's quota, but makes at least 1 of it.
        let cores = cgroup_cpu_quota().map_or(whole_cores, |quota| quota.min(whole_cores));
        [("cpu", millicores(cores)), ("memory", self.memory().0.into())]
    }

    /// The cpu is the mean since the last call.
    pub(super) fn usage(&mut self) -> [(&'static str, Quantity); 2] {
        [("cpu", millicores(self.cores_in_use())), ("memory", self.memory().1.into())]
    }

    /// All bytes, and those in use other than by caches.
    fn memory(&mut self) -> (u64, u64) {
        self.system.refresh_memory();
        let machine = (self.system.total_memory(), self.system.used_memory());
        let container = self.system.cgroup_limits().filter(|limits| limits.total_memory < machine.0);
        container.map_or(machine, |limits| (limits.total_memory, limits.rss))
    }

    fn cores_in_use(&mut self) -> f64 {
        let Some(seconds) = cgroup_cpu_seconds() else {
            self.system.refresh_cpu_usage();
            return self.system.cpus().iter().map(|cpu| f64::from(cpu.cpu_usage()) / 100.0).sum();
        };
        let last = self.last_reading.replace((seconds, Instant::now()));
        last.map_or(0.0, |(before, at)| (seconds - before) / at.elapsed().as_secs_f64())
    }
}

fn millicores(cores: f64) -> Quantity {
    format!("{}m", (cores * 1000.0) as u32).into()
}

fn cgroup_file(name: &str) -> Option<String> {
    fs::read_to_string(format!("/sys/fs/cgroup/{name}")).ok()
}

fn cgroup_cpu_quota() -> Option<f64> {
    let limit = cgroup_file("cpu.max")?;
    let (quota, period) = limit.trim().split_once(' ')?;
    Some(quota.parse::<f64>().ok()? / period.parse::<f64>().ok()?)
}

/// From cgroups version 2, else version 1.
fn cgroup_cpu_seconds() -> Option<f64> {
    match cgroup_file("cpu.stat") {
        Some(stat) => Some(stat.lines().find_map(|line| line.strip_prefix("usage_usec "))?.parse::<f64>().ok()? / 1e6),
        None => Some(cgroup_file("cpuacct/cpuacct.usage")?.trim().parse::<f64>().ok()? / 1e9),
    }
}
