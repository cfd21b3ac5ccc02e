//! Tries the SQL and the commands in the README and the manual. Their Rust runs as doctests.
//!
//! A block that is only a sketch starts with "```sql ignore" or "```sh ignore".

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::{Db, json, merged, slotwise};

/// The path and the text of each.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [".", "docs", "docs/reference"]
        .map(|folder| root.join(folder))
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let opening = format!("```{language}\n");
    page.split(&opening).skip(1).map(|rest| rest.split_once("```").expect("the block is closed").0).collect()
}

/// The arguments of each `slotwise` command in the page's shell blocks.
pub fn commands(page: &str) -> Vec<Vec<String>> {
    let script = blocks(page, "sh").concat().replace("\\\n", " ");
    let lines = script.lines().filter_map(|line| line.strip_prefix("slotwise "));
    let words = lines.map(|line| shlex::split(line).expect("the quotes are closed"));
    words.map(|words| words.into_iter().take_while(|word| !word.starts_with(['&', '|', '<', '>'])).collect()).collect()
}

/// What the recipes are about: job 1 runs on "gpu-1", job 2 cannot be placed, and job 3 has failed.
async fn stage_an_incident(db: &Db) {
    let worker = db.worker("gpu-1", json!({"kinds": ["embed"], "slots": 2, "labels": {"vram": 24}})).await;
    let jobs = [json!({"sticky_key": "model-a"}), json!({"requires": "vram>=40"}), json!({"max_attempts": 1})];
    db.enqueue_many(jobs.map(|job| merged(json!({"kind": "embed", "tenant": "acme"}), job))).await;
    db.round().await;
    assert!(worker.fail(&worker.held().await[1], "out of memory").await);
}

#[tokio::test]
async fn the_sql_of_each_page_runs_in_psql_from_top_to_bottom() {
    let mut blocks_run = 0;
    for (path, page) in pages() {
        let blocks = blocks(&page, "sql");
        if blocks.is_empty() {
            continue;
        }
        let db = Db::new().await;
        if path.ends_with("recipes.md") {
            stage_an_incident(&db).await;
        }
        let psql = db.server.program("psql").args(["--no-psqlrc", "--echo-errors", "--set=ON_ERROR_STOP=1", &db.name]);
        let finished = psql.stdin(blocks.concat()).finish().await;
        assert!(finished.status.success(), "in {}: {}", path.display(), finished.stderr);
        blocks_run += blocks.len();
    }
    assert!(blocks_run > 0, "no page has SQL");
}

#[tokio::test]
async fn every_command_and_flag_in_a_shell_block_exists() {
    let commands: Vec<Vec<String>> = pages().iter().flat_map(|(_, page)| commands(page)).collect();
    assert!(!commands.is_empty(), "no page has a command");
    for command in commands {
        // Parsing gets as far as `--help` only if all before it is known, and then nothing runs.
        let flags = command.iter().take_while(|word| *word != "--");
        slotwise(&[]).args(flags).args(["--help"]).succeeds().await;
    }
}

#[tokio::test]
async fn the_first_job_of_the_readme_gives_its_result() {
    let commands = commands(include_str!("../../../README.md"));
    let db = Db::new().await;
    let as_written = |name: &str| db.slotwise(&[]).args(commands.iter().find(|command| command[0] == name).unwrap());
    let _services = [db.spawn(&["scheduler"]), as_written("worker").spawn()];
    assert_eq!(as_written("enqueue").succeeds().await.stdout, "\"HELLO\"\n");
}
