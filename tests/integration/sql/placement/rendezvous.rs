//! The host and the port at which a gang meets.

use std::collections::BTreeSet;

use super::*;

async fn ports(worker: &SqlWorker) -> BTreeSet<u64> {
    worker.held().await.iter().map(|held| held["peers"][0]["port"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn the_host_is_that_of_the_address_or_else_the_machine_or_else_the_workers_name() {
    let db = Db::new().await;
    for (number, (arguments, host)) in [
        (json!({"address": "10.0.0.7", "host": "machine"}), "10.0.0.7"),
        (json!({"address": "node.example:80"}), "node.example"),
        (json!({"address": "[fd00::7]:80"}), "fd00::7"),
        (json!({"address": "fd00::7"}), "fd00::7"),
        (json!({"address": "http://me:secret@node:80/a@b"}), "node"),
        (json!({"address": ":80", "host": "machine"}), "machine"),
        (json!({"host": "machine"}), "machine"),
        (json!({}), "w7"),
    ]
    .into_iter()
    .enumerate()
    {
        let worker = db.worker(&format!("w{number}"), merged(json!({"slots": 2}), arguments)).await;
        db.enqueue(json!({"gang": 2})).await;
        db.round().await;
        assert_eq!(worker.held().await[0]["peers"][0]["host"], host);
    }
}

/// So many would share some ports if each were drawn without a look at the others.
#[tokio::test]
async fn gangs_share_no_port_across_workers_and_a_take_over() {
    let db = Db::new().await;
    let mut taken = BTreeSet::new();
    for (name, slots) in [("a", 400), ("b", 400), ("a", 800)] {
        let worker = db.worker(name, json!({"slots": slots, "take_over": true})).await;
        db.enqueue_many(vec![json!({"gang": 2}); 200]).await;
        db.round().await;
        taken.extend(ports(&worker).await);
    }
    assert_eq!(taken.len(), 600);
    assert!(taken.iter().all(|port| (20_000..30_000).contains(port)));
}

#[tokio::test]
async fn when_every_port_is_in_use_a_gang_gets_one_that_is_free_on_its_host() {
    let db = Db::new().await;
    db.execute(
        "insert into slotwise.gang_run select -port, 1, 0, jsonb_build_array(jsonb_build_object(
            'worker', 'other', 'host', case port when 23456 then 'elsewhere' else 'here' end)), port
        from generate_series(20000, 29999) port",
    )
    .await;
    let choose = r#"select slotwise._choose_port(1, 1, gen_random_uuid(), '{"worker": "w", "host": "here"}')"#;
    assert_eq!(db.value(choose).await, 23456);
}

#[tokio::test]
async fn a_retry_gets_another_port() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    db.enqueue(eager(json!({"gang": 2}))).await;
    db.round().await;
    let first = ports(&worker).await;
    for held in worker.held().await {
        assert!(worker.fail(&held, "the address is in use").await);
    }
    db.round().await;
    let second = ports(&worker).await;
    assert!(second.len() == 1 && second != first, "{first:?}, then {second:?}");
}
