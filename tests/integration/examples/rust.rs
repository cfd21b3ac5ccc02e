//! The Rust programs in `examples/`.

use std::{path::Path, process::Command};

use crate::support::*;

/// `cargo test` builds the examples unless it is given a target; `cargo build --examples` does too.
fn example(name: &str) -> Program {
    let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_slotwise")).with_file_name("examples").join(name));
    command.env_remove("DATABASE_URL");
    command.into()
}

async fn sorted_lines(name: &str) -> Vec<String> {
    let db = Db::new().await;
    let output = example(name).env("DATABASE_URL", &db.url).succeeds().await.stdout;
    let mut lines: Vec<String> = output.lines().map(String::from).collect();
    lines.sort();
    lines
}

#[tokio::test]
async fn the_quickstart_runs_with_no_database_given() {
    assert_eq!(example("quickstart").succeeds().await.stdout, "embedded document 7 on GPU 0\n");
}

#[tokio::test]
async fn the_members_of_the_gang_reach_each_other() {
    let lines = sorted_lines("gang").await;
    assert_eq!(lines.iter().filter(|line| line.ends_with("heard from 2 peers")).count(), 3, "{lines:?}");
    assert_eq!(lines[3], "the sum is 500500");
}

#[tokio::test]
async fn the_cache_warmer_runs_on_every_gpu_worker() {
    let lines = sorted_lines("cache_warmer").await;
    let warmed: Vec<&str> = lines.iter().filter_map(|line| line.strip_prefix("model-a is warm on ")).collect();
    assert_eq!(warmed, ["gpu-1", "gpu-2", "gpu-3"]);
    assert_eq!(lines.iter().filter(|line| line.contains("dropped")).count(), 3, "{lines:?}");
}
