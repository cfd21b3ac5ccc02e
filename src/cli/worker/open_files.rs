//! Makes sure that the worker may open the files that its slots need.

use anyhow::{Context as _, ensure};
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};

/// A running command's three pipes, its watchdog's socket, its own socket, and one call on that.
const FOR_EACH_SLOT: u64 = 6;
/// Connections to the database, the runtimes' own, and some to spare.
const FOR_THE_WORKER: u64 = 64;

/// Raises the soft limit if it is too low, and returns what it was. Commands get that, since some rely on `select`.
pub(super) fn allow_for(slots: u32) -> anyhow::Result<u64> {
    let (soft, hard) = getrlimit(RLIMIT_NOFILE)?;
    let needed = FOR_THE_WORKER + FOR_EACH_SLOT * u64::from(slots);
    let refusal = || {
        format!(
            "--slots {slots} needs {needed} open files, which is over the limit; \
             lower --slots, or raise the hard limit (ulimit -Hn, or LimitNOFILE under systemd)"
        )
    };
    ensure!(needed <= hard, "{}, which is {hard}", refusal());
    if soft < needed {
        setrlimit(RLIMIT_NOFILE, needed, hard).with_context(refusal)?;
    }
    Ok(soft)
}
