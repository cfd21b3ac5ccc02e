//! `slotwise demo`

use std::path::Path;

use crate::support::*;

/// The demo, with its Postgres under `directory` and a database URL that it must not use.
fn demo(directory: &Path) -> Program {
    slotwise(&["demo"]).env("TMPDIR", directory).env("DATABASE_URL", "unusable").env("COLUMNS", "200")
}

fn entries(directory: &Path) -> usize {
    directory.read_dir().unwrap().count()
}

#[tokio::test]
async fn it_shows_each_feature_at_work_and_leaves_nothing() {
    let directory = open_directory();
    let Finished { stdout, stderr, .. } = demo(directory.path()).succeeds().await;
    for (one, other) in [
        ("gpu-1 [0,1], gpu-2 [0,1]", "a gang of 2"),
        ("gpu-3 [0]", "prefers model=l4"),
        ("ci-2", "requires arch=arm64"),
        ("ci-1", "needs cpu=12"),
        ("ci-", "retried after"),
        ("×5", "sticky key"),
        ("web-2 ×3", "prefers zone=b"),
        ("gpu-1, gpu-2, gpu-3", "a daemon"),
        ("labels:", "vram>=141"),
        ("gpu-3", "24Gi/24Gi"),
        ("research", "gpu=4"),
        ("gpu-", "preempted by"),
        ("primes below 100000", "9592"),
        ("v1", "v2"),
        ("node-1", "lost"),
        ("node-2", "running"),
    ] {
        assert!(stdout.lines().any(|line| line.contains(one) && line.contains(other)), "{other} in:\n{stdout}");
    }
    assert!(stdout.contains("3 replicas placed"), "{stdout}");
    let word_after = |text: &str| stdout.split_once(text).expect(&stdout).1.split_whitespace().next();
    assert_eq!(word_after("saved epoch"), word_after("resuming after epoch"));
    assert_eq!((stderr.as_str(), entries(directory.path())), ("", 0));
}

#[tokio::test]
async fn it_leaves_nothing_when_it_is_interrupted_or_killed() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let directory = open_directory();
        let running = demo(directory.path()).spawn();
        eventually(async || running.stdout().contains("WORKER")).await;
        assert_eq!(entries(directory.path()), 1);

        assert!(!running.stop(signal).await.stdout.contains("WENT TO"));
        eventually_eq(async || entries(directory.path()), 0).await;
    }
}

#[tokio::test]
async fn it_leaves_nothing_when_it_is_interrupted_while_postgres_is_being_made() {
    let directory = open_directory();
    let starting = demo(directory.path()).spawn();
    let is_being_made = |home: std::io::Result<std::fs::DirEntry>| home.unwrap().path().join("password").exists();
    eventually(async || directory.path().read_dir().unwrap().any(is_being_made)).await;

    starting.press_ctrl_c();
    eventually_eq(async || entries(directory.path()), 0).await;
}
