//! A large batch that an open transaction has cancelled.

use super::*;

const MEMBERS: u32 = 20_000;

#[tokio::test]
async fn rounds_do_not_walk_a_batch_that_is_being_cancelled_and_start_the_jobs_behind_it() {
    let db = Db::new().await;
    load(&db, MEMBERS, &format!("'{}'", member())).await;
    let operator = db.begin().await;
    assert_eq!(operator.call("cancel_batch", json!({"name": BATCH})).await, MEMBERS);
    let behind = db.enqueue(json!({})).await;

    let round = db.begin().await;
    let head = format!(
        "select head.job_ids from slotwise.job, slotwise._read_heads(array[class], '{{0}}', '{{9}}', false, '{{f}}', true) head
         where id = {behind}"
    );
    assert_eq!(round.value(head).await, json!([behind]));
    let read = "select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables where relname = 'queue_item'";
    let read = round.value(read).await.as_u64().unwrap();
    assert!(read < u64::from(MEMBERS), "read {read} items");
    round.rollback().await;

    let worker = db.worker("a", json!({})).await;
    let _replica = replica(&db);
    assert_eq!(next_held(&worker).await["job_id"], behind);
    operator.rollback().await;
    worker.complete_all().await;
    eventually(async || db.call("batch", json!({"name": BATCH})).await["running"] == 1).await;
    assert_counts_are_right(&db).await;
}
