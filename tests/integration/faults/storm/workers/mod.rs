//! The workers of a storm. Each acts out a job's [`Script`](super::script::Script), and writes to the journal. The
//! result of a job is `ATTEMPT/PROCESS`, which names the run that gave it.
//!
//! Beside `rust.rs` and `command.sh`, the handlers are in `sdk/python/tests/storm_worker.py` and
//! `sdk/typescript/test/support/storm-worker.ts`.

mod rust;

use std::{
    path::Path,
    process::Command,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use serde::Deserialize;

use super::setup::{CPUS, GPU_MEMORY, GPUS};
use crate::{
    support::{KIND, Program, slotwise},
    upgrade::previous,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub const WORKERS: [Spec; 6] = [
    Spec { name: "rust", runtime: Runtime::Rust, slots: 16 },
    // Each of its slots costs a process.
    Spec { name: "python-children", runtime: Runtime::PythonChildren, slots: 4 },
    Spec { name: "python-light", runtime: Runtime::PythonLight, slots: 16 },
    Spec { name: "typescript", runtime: Runtime::TypeScript, slots: 16 },
    Spec { name: "rust-polling", runtime: Runtime::Rust, slots: 16 },
    Spec { name: "command", runtime: Runtime::Command, slots: 16 },
];

/// So many of them follow the migration at once. The rest stay on the previous release for a while.
pub const UPGRADED_FIRST: usize = 4;

pub struct Spec {
    pub name: &'static str,
    /// Once it is upgraded.
    pub runtime: Runtime,
    pub slots: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Runtime {
    Rust,
    PythonChildren,
    PythonLight,
    TypeScript,
    Command,
    /// Its command worker.
    PreviousRelease,
}

static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let python = format!("{ROOT}/target/python/bin/python");
    assert!(Path::new(&python).exists(), "the storm needs {python}; run scripts/python-env.sh");
    python
});

/// Compiled here, so that no storm runs an outdated package.
static TYPESCRIPT: LazyLock<String> = LazyLock::new(|| {
    let package = format!("{ROOT}/sdk/typescript");
    assert!(Path::new(&package).join("node_modules").exists(), "the storm needs `npm ci` to be run in {package}");
    let built = Command::new("npm").args(["run", "build"]).current_dir(&package).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&[built.stdout, built.stderr].concat()));
    format!("{package}/dist")
});

/// Does before a storm what would otherwise stall it.
pub fn prepare() {
    LazyLock::force(&PYTHON);
    LazyLock::force(&TYPESCRIPT);
}

impl Runtime {
    pub const SDKS: [Self; 4] = [Self::Rust, Self::PythonChildren, Self::PythonLight, Self::TypeScript];

    pub fn is_python(self) -> bool {
        matches!(self, Self::PythonChildren | Self::PythonLight)
    }

    pub fn program(self, spec: &Spec, url: &str, take_over: bool) -> Program {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let (process, flags) = (STARTED.fetch_add(1, Ordering::Relaxed), self.flags(spec, take_over));
        let command = ["--kind", KIND, "--", "sh", "-c", include_str!("command.sh")];
        let program = match self {
            Self::Rust => rust::program(spec, take_over),
            Self::PythonChildren => python().args(flags),
            Self::PythonLight => python().args(flags).args(["--light"]),
            Self::TypeScript => typescript().args(flags),
            Self::Command => slotwise(&["worker"]).args(flags).args(command),
            Self::PreviousRelease => previous(url, &["worker"]).args(flags).args(command),
        };
        program.env("DATABASE_URL", url).env("RUNTIME", format!("{self:?}")).env("PROCESS", process.to_string())
    }

    fn flags(self, Spec { name, slots, .. }: &Spec, take_over: bool) -> Vec<String> {
        let (gpus, sizes) = (GPUS.join(","), GPU_MEMORY.map(|size| size.to_string()).join(","));
        let mut flags = format!("--name {name} --slots {slots} --resource cpu={CPUS} --device gpu={gpus}");
        flags += " --grace-period 300ms";
        if self != Self::PreviousRelease {
            flags += &format!(" --device-memory gpu={sizes}");
        }
        if take_over {
            flags += " --take-over";
        }
        flags.split(' ').map(Into::into).collect()
    }
}

/// A handler that is given up on may run on beside the next job, which the journal would show as a broken limit.
const PATIENT: &str = "--kill-after=30s";

fn python() -> Program {
    let arguments = ["-m", "slotwise", "worker", "storm_worker:app", "--label=sdk=python", PATIENT];
    let path = format!("{ROOT}/sdk/python/src:{ROOT}/sdk/python/tests");
    Program::from(Command::new(&*PYTHON)).args(arguments).env("PYTHONPATH", path)
}

fn typescript() -> Program {
    let files =
        ["src/worker/cli/main.js", "test/support/storm-worker.js"].map(|file| format!("{}/{file}", *TYPESCRIPT));
    Program::from(Command::new("node")).args(files).args(["--label=sdk=typescript", PATIENT])
}
