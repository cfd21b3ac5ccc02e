//! Runs the SQL in the README and the manual. A block that is only a sketch starts with "```sql ignore".

use std::{fs, path::Path};

use crate::support::{Db, json, merged};

/// What the recipes are about: job 1 runs on "gpu-1", job 2 cannot be placed, and job 3 has failed.
async fn stage_an_incident(db: &Db) {
    let worker = db.worker("gpu-1", json!({"kinds": ["embed"], "slots": 2, "labels": {"vram": 24}})).await;
    let jobs = [json!({"sticky_key": "model-a"}), json!({"requires": "vram>=40"}), json!({"max_attempts": 1})];
    db.enqueue_many(jobs.map(|job| merged(json!({"kind": "embed", "tenant": "acme"}), job))).await;
    db.round().await;
    assert!(worker.fail(&worker.held().await[1], "out of memory").await);
}

fn sql_blocks(page: &str) -> Vec<&str> {
    page.split("```sql\n").skip(1).map(|rest| rest.split_once("```").expect("the block is closed").0).collect()
}

#[tokio::test]
async fn the_sql_of_each_page_runs_in_psql_from_top_to_bottom() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root.to_owned(), root.join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut blocks_run = 0;
    for path in pages {
        let page = fs::read_to_string(&path).unwrap();
        let blocks = sql_blocks(&page);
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
