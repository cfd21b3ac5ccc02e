//! Changed definitions, and putting one back.

use super::*;
use crate::support::{Signal, soon, start_replica};

fn version(number: u32, replicas: Option<u32>) -> Value {
    json!({"payload": number, "replicas": replicas, "wait_for_ready": true})
}

#[tokio::test]
async fn no_copy_is_stopped_for_one_that_cannot_fit() {
    for replicas in [None, Some(3)] {
        let db = Db::new().await;
        let workers = workers(&db, "abc", json!({"resources": {"memory": "64Gi"}})).await;
        let asking = |memory: &str| json!({"replicas": replicas, "resources": {"memory": memory}});
        put(&db, asking("8Gi")).await;
        db.round().await;
        let copies = staying(&db).await;

        put(&db, asking("512Gi")).await;
        db.round().await;
        assert_eq!((listed(&db).await, all_obey_stops(&workers).await), (json!("abc"), 0));
        let why = db.value("select detail from slotwise.health where problem = 'stalled_daemon'").await;
        assert!(why.as_str().unwrap().contains("memory"), "{why}");

        roll_out(&db, &workers, asking("8Gi")).await;
        assert_eq!((copies.len(), staying(&db).await), (3, copies));
    }
}

#[tokio::test]
async fn a_version_that_is_slow_to_start_takes_one_copy_down_at_a_time() {
    for replicas in [None, Some(3)] {
        let db = Db::new().await;
        let workers = workers(&db, "abc", json!({})).await;
        roll_out(&db, &workers, version(1, replicas)).await;
        put(&db, version(2, replicas)).await;
        for outdated in [2, 1, 0] {
            rounds_until(&db, async || all_obey_stops(&workers).await, 1).await;
            db.round().await;
            db.execute(
                "update slotwise.daemon_run set started_at = started_at - interval '1 minute';
                 update slotwise.assignment set assigned_at = assigned_at - interval '1 minute'",
            )
            .await;
            db.round().await;
            assert_eq!(all_obey_stops(&workers).await, 0);
            let expected = json!({"running": 3, "ready": 2, "outdated": outdated, "reason": "starting"});
            assert_shows(&daemon(&db).await, &expected);
            all_say_ready(&workers).await;
        }
        db.round().await;
        assert_shows(&daemon(&db).await, &json!({"ready": 3, "status": "settled"}));
    }
}

#[tokio::test]
async fn bad_versions_cost_one_copy_and_the_old_one_put_back_keeps_the_others() {
    let db = Db::new().await;
    let workers = workers(&db, "abc", json!({})).await;
    roll_out(&db, &workers, version(1, Some(3))).await;
    for bad in [2, 3] {
        put(&db, version(bad, Some(3))).await;
        rounds_until(&db, async || all_obey_stops(&workers).await, 1).await;
        db.round().await;
        assert_shows(&daemon(&db).await, &json!({"running": 3, "ready": 2, "outdated": 2}));
    }
    let survivors = db.column("select job_id from slotwise.endpoints order by 1").await;
    roll_out(&db, &workers, version(1, Some(3))).await;
    assert_eq!(staying(&db).await[..2], survivors);
    assert_shows(&daemon(&db).await, &json!({"ready": 3, "outdated": 0}));
}

#[tokio::test]
async fn a_roll_out_that_loses_a_worker_takes_no_further_copy_down() {
    let db = Db::new().await;
    let workers = workers(&db, "abc", json!({})).await;
    roll_out(&db, &workers, version(1, Some(3))).await;
    put(&db, version(2, Some(3))).await;
    rounds_until(&db, async || all_obey_stops(&workers).await, 1).await;
    db.round().await;
    db.call("evict_worker", json!({"name": "a"})).await;
    db.round().await;
    assert_eq!(listed(&db).await, "bc");
    assert_shows(&daemon(&db).await, &json!({"status": "stalled", "reason": "no_worker"}));

    roll_out(&db, &workers[1..], version(2, Some(2))).await;
    assert_shows(&daemon(&db).await, &json!({"ready": 2, "outdated": 0}));
}

#[tokio::test]
async fn a_roll_out_waits_for_a_copy_whose_job_was_cancelled() {
    for replicas in [None, Some(2)] {
        let db = Db::new().await;
        let workers = workers(&db, "ab", json!({})).await;
        roll_out(&db, &workers, version(1, replicas)).await;
        db.execute("select slotwise.cancel(job_id) from slotwise.endpoints where worker = 'b'").await;
        put(&db, version(2, replicas)).await;
        db.round().await;
        assert_eq!(listed(&db).await, "a");

        roll_out(&db, &workers, version(2, replicas)).await;
        assert_shows(&daemon(&db).await, &json!({"ready": 2, "outdated": 0}));
    }
}

#[tokio::test]
async fn a_scheduler_that_is_killed_at_every_step_changes_nothing() {
    let db = Db::new().await;
    let workers = workers(&db, "abc", json!({})).await;
    let delayed = |number| merged(version(number, Some(2)), json!({"drain_delay": "200 milliseconds"}));
    roll_out(&db, &workers, delayed(1)).await;
    put(&db, delayed(2)).await;

    let states = "select string_agg(worker || state, '' order by worker) from slotwise.daemon_copies";
    while db.value("select outdated > 0 from slotwise.daemons").await == true {
        let before = db.value(states).await;
        let scheduler = start_replica(&db, db.slotwise(&["scheduler"])).await;
        eventually_eq(async || db.value(states).await != before, true).await;
        scheduler.stop(Signal::SIGKILL).await;
        let copies = daemon(&db).await;
        assert!(copies["ready"].as_u64() >= Some(2), "{copies}");
        all_say_ready(&workers).await;
        all_obey_stops(&workers).await;
    }
    db.round().await;
    assert_shows(&daemon(&db).await, &json!({"running": 2, "ready": 2, "status": "settled"}));
    assert_eq!(db.column("select payload from slotwise.jobs order by id").await, [1, 1, 2, 2]);
}

#[tokio::test]
async fn a_daemon_settles_while_the_replica_that_records_it_stands_by() {
    let db = Db::new().await;
    let (_replica, worker) = (replica(&db), db.worker("a", json!({})).await);
    put(&db, json!({})).await;
    next_held(&worker).await;
    let another_replica_is_busy = "do $$ begin loop
        perform slotwise._publish('round', '00000000-0000-4000-8000-000000000001', pool => 'other');
        commit;
        exit when (select status from slotwise.daemons) = 'settled';
        perform pg_sleep(0.02);
    end loop; end $$";
    soon(db.execute(another_replica_is_busy)).await;
}
