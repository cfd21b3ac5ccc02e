//! The processes under this one. Only Linux can adopt and list them; elsewhere there seem to be none.

use std::{collections::HashMap, fs, os::unix::process::ExitStatusExt, path::Path, process::ExitStatus};

use nix::{libc, unistd::Pid};

/// Makes this process the parent of its descendants' orphans, if it would be able to find them. Returns whether it is.
pub(super) fn adopt_orphans() -> bool {
    #[cfg(target_os = "linux")]
    return own_number().is_some() && nix::sys::prctl::set_child_subreaper(true).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Collects every child that has ended, and returns whether any is left.
pub(super) fn reap(mut ended: impl FnMut(Pid, ExitStatus)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer. nix's wrapper would lose a child that a real-time signal killed.
        match unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) } {
            0 => return true,
            -1 => return false,
            pid => ended(Pid::from_raw(pid), ExitStatus::from_raw(status)),
        }
    }
}

/// Every descendant, parents first, without the `spared` ones and all that is under those.
pub(super) fn all_but_under(spared: impl Fn(Pid) -> bool) -> Vec<Pid> {
    let Some(root) = own_number() else { return Vec::new() };
    // A /proc that was mounted in an outer PID namespace numbers processes as that one does.
    let depth = pids_of(root).len().saturating_sub(1);
    let pid_of = |number| if depth == 0 { Some(number) } else { pids_of(number).get(depth).copied() };
    let table = (!Path::new(&format!("/proc/{root}/task/{root}/children")).exists()).then(children_by_parent);

    let (mut found, mut parents) = (Vec::new(), vec![root]);
    while let Some(parent) = parents.pop() {
        let children = match &table {
            Some(table) => table.get(&parent).cloned().unwrap_or_default(),
            None => listed_children(parent),
        };
        for child in children {
            if let Some(pid) = pid_of(child).map(Pid::from_raw).filter(|pid| !spared(*pid) && !found.contains(pid)) {
                found.push(pid);
                parents.push(child);
            }
        }
    }
    found
}

/// This process's directory in /proc.
fn own_number() -> Option<i32> {
    fs::read_link("/proc/self").ok()?.to_str()?.parse().ok()
}

/// The id of a process in each PID namespace, from that of /proc inwards.
fn pids_of(number: i32) -> Vec<i32> {
    status_field(number, "NSpid:")
}

fn listed_children(parent: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    threads
        .flat_map(|thread| numbers(&fs::read_to_string(thread.path().join("children")).unwrap_or_default()))
        .collect()
}

/// For a kernel that lists no children. It reads about every process of the machine.
fn children_by_parent() -> HashMap<i32, Vec<i32>> {
    let mut table = HashMap::<_, Vec<_>>::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for number in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let [parent] = status_field(number, "PPid:")[..] {
            table.entry(parent).or_default().push(number);
        }
    }
    table
}

fn status_field(number: i32, name: &str) -> Vec<i32> {
    // A process's name need not be UTF-8.
    let status = fs::read(format!("/proc/{number}/status")).unwrap_or_default();
    numbers(String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default())
}

fn numbers(text: &str) -> Vec<i32> {
    text.split_whitespace().filter_map(|number| number.parse().ok()).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_child_is_found_with_and_without_the_kernels_list() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_raw(child.id().cast_signed());
        assert!(children_by_parent()[&own_number().unwrap()].contains(&pid.as_raw()));
        assert!(all_but_under(|_| false).contains(&pid));
        assert!(!all_but_under(|other| other == pid).contains(&pid));
        child.wait().unwrap();
    }
}
