//! The CPU time of processes, in seconds, from `/proc`.

use std::{fs, process};

use anyhow::{Context, Result};

/// Fixed in the interface of Linux, whatever the kernel's own clock.
const TICKS_PER_SECOND: f64 = 100.0;

struct Stat {
    parent: u32,
    own: f64,
    ended_children: f64,
}

fn stat(pid: u32) -> Result<Stat> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // The second field is the name, which may hold spaces. The numbers below are those of proc(5).
    let fields = Vec::from_iter(line.rsplit_once(") ").context("a stat without a name")?.1.split(' '));
    let field = |number: usize| anyhow::Ok(fields.get(number - 3).context("a short stat")?.parse::<u32>()?);
    let seconds = |user, system| anyhow::Ok(f64::from(field(user)? + field(system)?) / TICKS_PER_SECOND);
    Ok(Stat { parent: field(4)?, own: seconds(14, 15)?, ended_children: seconds(16, 17)? })
}

pub fn of_process(pid: u32) -> Result<f64> {
    Ok(stat(pid)?.own)
}

/// Of the programs that this one has run to their end.
pub fn of_ended_children() -> Result<f64> {
    Ok(stat(process::id())?.ended_children)
}

/// Of all the processes, running or ended, of the Postgres server that `backend` belongs to.
pub fn of_server(backend: u32) -> Result<f64> {
    let postmaster = stat(backend)?.parent;
    loop {
        let before = stat(postmaster)?;
        let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let children = pids.filter_map(|pid| stat(pid).ok()).filter(|process| process.parent == postmaster);
        let running: f64 = children.map(|child| child.own).sum();
        // A child that ended in between may have been missed.
        if stat(postmaster)?.ended_children == before.ended_children {
            return Ok(before.own + before.ended_children + running);
        }
    }
}
