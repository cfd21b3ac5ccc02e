//! `slotwise update`, and the flags that choose jobs in bulk.

use crate::support::{Db, json};

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[tokio::test]
async fn a_client_updates_a_job_by_its_id() {
    let db = Db::new().await;
    let id = db.enqueue(json!({"timeout": "1 hour"})).await;
    let url = db.url_with_access("client", "client").await;
    let update = |flags: &str| db.slotwise(&words(&format!("update {id} {flags}"))).env("DATABASE_URL", &url);

    let flags = "--priority -3 --queue q --requires a --requires b --resource gpu=1 --max-attempts 2 --delay 1h";
    assert_eq!(update(flags).succeeds().await.stdout, "Updated 1 job.\n");
    let shown = "select priority, queue, requires, resources, max_attempts, state, timeout is null as unlimited
        from slotwise.jobs";
    let expected = json!({
        "priority": -3, "queue": "q", "requires": "a, b", "resources": {"gpu": "1"}, "max_attempts": 2,
        "state": "scheduled", "unlimited": false
    });
    assert_eq!(db.row(shown).await, expected);
    assert_eq!(update("--reset run-at,timeout --json").succeeds().await.json(), json!({"updated": 1}));
    let job = db.row(shown).await;
    assert_eq!((&job["state"], &job["unlimited"]), (&json!("queued"), &json!(true)));

    assert!(update("--json").fails().await.contains("nothing is to change"));
    assert!(update("--priority 1 --kind task").fails().await.contains("not both"));
    assert!(update("--requires a=(").fails().await.contains("requires"));
    db.call("cancel", json!({"job_id": id})).await;
    assert!(update("--priority 1").fails().await.contains("is cancelled; only a job that waits"));
}

#[tokio::test]
async fn without_ids_the_flags_of_the_listing_choose_the_jobs() {
    let db = Db::new().await;
    let ids = db.enqueue_many(["a", "a", "b", "a", "a"].map(|queue| json!({"queue": queue}))).await;
    let url = db.url_with_access("operator", "operator").await;
    let operate = |line: &str| db.slotwise(&words(line)).env("DATABASE_URL", &url);
    let filter = format!("--queue a --before {} --limit 2", ids[4]);

    operate(&format!("update {filter} --priority 9")).succeeds().await;
    operate(&format!("cancel {filter}")).succeeds().await;
    let changed = "select id from slotwise.jobs where priority = 9 and state = 'cancelled' order by id";
    assert_eq!(db.column(changed).await, [ids[1], ids[3]]);
    assert_eq!(operate("retry --worker nobody").succeeds().await.stdout, "Retried 0 jobs.\n");
    assert_eq!(operate("update --queue a --to-queue c").succeeds().await.stdout, "Updated 2 jobs.\n");
    assert!(operate("update --priority 1").fails().await.contains("no job is named"));
    assert!(operate("cancel --limit 1").fails().await.contains("no job is named"));
}
