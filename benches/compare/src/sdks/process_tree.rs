//! What a process and all that descend from it use, from `/proc`.

use std::fs;

use anyhow::{Context, Result};

use crate::releases::cpu_time;

struct Process {
    pid: u32,
    parent: u32,
    resident_kibibytes: u32,
}

pub fn resident_mebibytes(root: u32) -> Result<f64> {
    Ok(tree(root)?.iter().map(|process| f64::from(process.resident_kibibytes) / 1024.0).sum())
}

pub fn cpu_seconds(root: u32) -> Result<f64> {
    tree(root)?.iter().map(|process| cpu_time::of_process(process.pid)).sum()
}

fn tree(root: u32) -> Result<Vec<Process>> {
    let mut others = Vec::from_iter(fs::read_dir("/proc")?.filter_map(|entry| {
        let status = fs::read_to_string(entry.ok()?.path().join("status")).ok()?;
        let field = |name: &str| -> Option<u32> {
            status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
        };
        Some(Process { pid: field("Pid:")?, parent: field("PPid:")?, resident_kibibytes: field("VmRSS:")? })
    }));
    let position = others.iter().position(|process| process.pid == root).context("a worker has died")?;
    let mut tree = vec![others.swap_remove(position)];
    while let Some(position) = others.iter().position(|other| tree.iter().any(|known| known.pid == other.parent)) {
        tree.push(others.swap_remove(position));
    }
    Ok(tree)
}
