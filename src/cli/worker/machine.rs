//! The cpu and memory of this machine, or of the container or service that the worker runs in.

use std::{thread, time::Instant};

use sysinfo::System;

use super::cgroup::Cgroup;
use crate::Quantity;

pub(super) struct Machine {
    system: System,
    cgroup: Cgroup,
    /// The cgroup's cpu seconds at the last measurement, and when that was.
    last_reading: Option<(f64, Instant)>,
}

impl Machine {
    pub(super) fn new() -> Self {
        Self { system: System::new(), cgroup: Cgroup::own(), last_reading: None }
    }

    pub(super) fn capacity(&mut self) -> [(&'static str, Quantity); 2] {
        let whole_cores = thread::available_parallelism().map_or(1, usize::from) as f64;
        // The count of whole cores knows the container's quota, but makes at least 1 of it.
        let cores = self.cgroup.cpu_quota().map_or(whole_cores, |quota| quota.min(whole_cores));
        [("cpu", millicores(cores)), ("memory", self.memory().0.into())]
    }

    /// The cpu is the mean since the last call.
    pub(super) fn usage(&mut self) -> [(&'static str, Quantity); 2] {
        [("cpu", millicores(self.cores_in_use())), ("memory", self.memory().1.into())]
    }

    /// All bytes, and those in use other than by caches.
    fn memory(&mut self) -> (u64, u64) {
        self.system.refresh_memory();
        let all = self.system.total_memory().min(self.cgroup.memory_limit().unwrap_or(u64::MAX));
        (all, self.cgroup.memory_in_use().unwrap_or_else(|| self.system.used_memory()))
    }

    fn cores_in_use(&mut self) -> f64 {
        let Some(seconds) = self.cgroup.cpu_seconds() else {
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
