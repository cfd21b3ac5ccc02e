//! No setting of the caller changes a result, and no open transaction holds up a round.

use super::*;

#[tokio::test]
async fn a_list_of_several_kinds_is_placed_in_order_under_odd_settings() {
    let db = Db::new().await;
    let worker = db.worker("w", json!({"kinds": ["a", "b", "c"], "slots": 1000})).await;
    let _scheduler = start_replica(&db, db.slotwise(&["scheduler"])).await;
    let caller = db.connect().await;
    caller.execute(set_odd_settings("set")).await;
    let job = |n: usize| json!({"kind": (["a", "b", "c"][n % 3]), "payload": n, "requires": "!spot"});
    let ids = caller.enqueue_many((0..600).map(job)).await;
    eventually_eq(async || worker.held_jobs().await.len(), ids.len()).await;

    let alike = caller.enqueue_many((0..300).map(|n| merged(job(n), json!({"unique_key": "k"})))).await;
    for (n, &id) in alike[..3].iter().enumerate() {
        assert_eq!(db.job(id).await["payload"], n, "the first of a list takes a key");
    }
}

#[tokio::test]
async fn the_schema_installs_alike_under_odd_settings() {
    let (db, plain) = (Db::empty().await, Db::new().await);
    let script = slotwise(&["migrate", "--print"]).succeeds().await.stdout;
    apply_with_psql(&db, &(set_odd_settings("set") + &script)).await;
    let views = "select definition from pg_views where schemaname = 'slotwise' order by viewname";
    assert_eq!(db.column(views).await, plain.column(views).await);
    assert_works_a_job(&db).await;
}

#[tokio::test]
async fn a_round_passes_a_transaction_that_made_its_constraints_immediate() {
    let db = Db::new().await;
    let worker = db.worker("w", json!({})).await;
    db.call("put_daemon", json!({"name": "d", "kind": "other"})).await;
    let application = db.begin().await;
    for (function, arguments) in [
        ("drain_worker", json!({"name": "w"})),
        ("pause_queue", json!({"queue": "default"})),
        ("stop_daemon", json!({"name": "d"})),
    ] {
        application.call(function, arguments).await;
        for _ in 0..6 {
            application.execute("set constraints all immediate").await;
        }
        application.execute("do $$ begin for i in 1..9 loop set constraints all immediate; end loop; end $$").await;
        let job = db.enqueue(json!({})).await;
        db.round().await;
        assert_eq!(worker.complete_all().await, [job]);
    }

    // The change still commits after a round that is under way.
    let round = db.begin().await;
    assert_eq!(round.value("select slotwise._try_lock_pool('default')").await, true);
    let waits = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    tokio::join!(application.commit(), async {
        eventually_eq(async || db.value(waits).await, 1).await;
        round.commit().await;
    });
    assert_eq!(worker.row().await["status"], "draining");
    db.execute("do $$ begin perform slotwise.resume_worker('w'); set constraints all immediate; commit; end $$").await;
    assert_eq!(db.value("select count(*) from slotwise.fence_request").await, 0);
}

#[tokio::test]
async fn a_limit_holds_across_a_move_that_could_not_see_a_job_start() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "default", "concurrency_limit": 1})).await;
    let (here, there) = (db.worker("here", json!({})).await, db.worker("there", json!({"pool": "other"})).await);
    let jobs = db.enqueue_many(vec![json!({}); 2]).await;
    let mover = db.connect().await;
    mover.execute("begin isolation level repeatable read; select from slotwise.queues").await;
    db.round().await;
    mover.call("configure_queue", json!({"queue": "default", "pool": "other"})).await;
    mover.commit().await;

    db.round().await;
    assert_eq!(db.placed(&jobs).await, ["here", "-"]);
    assert!(db.explain(jobs[1]).await["detail"].as_str().unwrap().contains("another pool"));
    let _scheduler = start_replica(&db, db.slotwise(&["scheduler"])).await;
    assert_eq!(here.complete_all().await, [jobs[0]]);
    eventually_eq(async || there.held_jobs().await, [jobs[1]]).await;
}
