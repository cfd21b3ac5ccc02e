//! A `slotwise` process that the demo can kill.

use std::{
    env, io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

/// Kills its command when standard input closes, which the kernel sees to however the demo ends.
const KEEPER: &str = r#""$@" & read -r _; kill -KILL $!; wait $! 2>/dev/null"#;

/// Dropping it sends SIGKILL, and waits for the end.
pub(super) struct Process {
    keeper: Child,
}

impl Process {
    pub(super) fn start(database_url: &str, arguments: &[&str]) -> io::Result<Self> {
        let keeper = Command::new("/bin/sh")
            .args(["-c", KEEPER, "slotwise-demo"])
            .arg(env::current_exe()?)
            .arg("--log-level=error")
            .args(arguments)
            // Settings that are meant for a real installation must not reach this one.
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"))
            .env("DATABASE_URL", database_url)
            // Ctrl-C would end the keeper before its command.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Self { keeper })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` first closes the keeper's standard input.
        let _ = self.keeper.wait();
    }
}
