//! Finds or builds the two binaries, and runs them.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::process::{Child, Command};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Args)]
pub struct BinaryPaths {
    /// This tree's binary [default: a release build]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,

    /// The previous release's binary [default: a release build from git history]
    #[arg(long, value_name = "PATH")]
    previous_binary: Option<PathBuf>,

    /// A commit to build and compare with, in place of the previous release
    #[arg(long, value_name = "COMMIT", conflicts_with = "previous_binary")]
    previous_commit: Option<String>,
}

pub struct Binaries {
    pub current: Binary,
    pub previous: Binary,
    pub previous_name: String,
}

pub struct Binary(PathBuf);

impl BinaryPaths {
    pub async fn find_or_build(&self) -> Result<Binaries> {
        let current = match &self.binary {
            Some(path) => path.clone(),
            None => {
                let build = ["build", "--locked", "--release", "--bin", "slotwise", "--target-dir", "target"];
                output_of(Command::new(env!("CARGO")).args(build).current_dir(ROOT)).await?;
                Path::new(ROOT).join("target/release/slotwise")
            }
        };
        let previous = match &self.previous_binary {
            Some(path) => path.clone(),
            None => {
                let script = Path::new(ROOT).join("scripts/build-release.sh");
                output_of(Command::new(script).arg("--release").args(&self.previous_commit)).await?.trim_end().into()
            }
        };
        let previous_name = self.previous_commit.as_deref().unwrap_or("previous release").to_owned();
        Ok(Binaries { current: Binary(current), previous: Binary(previous), previous_name })
    }
}

impl Binary {
    pub async fn run(&self, arguments: &[&str], url: &str) -> Result<()> {
        output_of(&mut self.command(arguments, url)).await.map(drop)
    }

    /// The process is killed when the result is dropped.
    pub fn spawn(&self, arguments: &[&str], url: &str) -> Result<Child> {
        Ok(self.command(arguments, url).spawn()?)
    }

    fn command(&self, arguments: &[&str], url: &str) -> Command {
        let mut command = Command::new(&self.0);
        command.args(arguments).args(["--log-level", "warn", "--database-url", url]).kill_on_drop(true);
        command
    }
}

async fn output_of(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot start {program}"))?;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{program} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
