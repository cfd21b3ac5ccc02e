//! The settings of sharing, and a job's own `preemptible`.

use std::time::Duration;

use slotwise::{Client, Fairness, PoolSettings, QueueSettings};

use super::*;

const SETTINGS: &str =
    "select max_resources, tenant_max_resources, guarantee, preemptible, min_runtime from slotwise.queues";

#[tokio::test]
async fn amounts_are_shown_as_given_replaced_whole_and_reset() {
    let db = Db::new().await;
    db.enqueue(json!({})).await;
    let defaults = json!({
        "max_resources": null, "tenant_max_resources": null, "guarantee": null, "preemptible": false,
        "min_runtime": "00:00:00",
    });
    assert_eq!(db.row(SETTINGS).await, defaults);
    let given = json!({
        "max_resources": {"gpu": 8, "memory": "1Ti"}, "tenant_max_resources": {"slots": 3, "resource.members": 0.5},
        "guarantee": {"memory": "1024Gi"}, "preemptible": true, "min_runtime": "00:10:00",
    });
    configure_queue(&db, given.clone()).await;
    db.call("pause_queue", json!({"queue": "default"})).await;
    assert_eq!(db.row(SETTINGS).await, given);

    configure_queue(&db, json!({"max_resources": {"cpu": 1}})).await;
    assert_eq!(db.row(SETTINGS).await, merged(given, json!({"max_resources": {"cpu": 1}})));
    configure_queue(&db, json!({"reset": Vec::from_iter(defaults.as_object().unwrap().keys())})).await;
    assert_eq!(db.row(SETTINGS).await, defaults);
}

#[tokio::test]
async fn a_wrong_setting_is_refused_by_name_and_changes_nothing() {
    let db = Db::new().await;
    configure_queue(&db, json!({"max_resources": {"gpu": 4}, "guarantee": {"gpu": 2}})).await;
    let before = db.row(SETTINGS).await;
    for (setting, value, naming) in [
        ("guarantee", json!({"gpu": 5}), r#"guarantee of "gpu" would be 5, above max_resources 4"#),
        ("max_resources", json!({"gpu": "1500m"}), r#"guarantee of "gpu" would be 2, above max_resources 1500m"#),
        ("guarantee", json!({"gpu": -1}), r#"guarantee gives "gpu" as "-1""#),
        ("max_resources", json!({"gpu": null}), r#"max_resources gives "gpu" as null"#),
        ("tenant_max_resources", json!([1]), "tenant_max_resources must be a JSON object"),
        ("max_resources", json!({"slots": 1.5}), r#"max_resources gives "slots" as 1.5"#),
        ("max_resources", json!({"members": 2}), "resource.members"),
        ("min_runtime", json!("-1 second"), "min_runtime"),
    ] {
        db.refuses_call("configure_queue", json!({"queue": "default", setting: value})).await.is(BAD_ARGUMENT, naming);
    }
    assert_eq!(db.row(SETTINGS).await, before);
    db.refuses_call("configure_pool", json!({"pool": "default", "fairness": "even"}))
        .await
        .is(BAD_ARGUMENT, "fairness");
}

#[tokio::test]
async fn the_client_and_the_command_line_set_them() {
    let db = Db::new().await;
    let client = Client::new(db.pool.clone());
    let settings = QueueSettings::new().guarantee([("gpu", 2)]).preemptible(true).min_runtime(Duration::from_secs(60));
    client.configure_queue("red", settings).await.unwrap();
    client.configure_pool("default", PoolSettings::new().fairness(Fairness::Usage)).await.unwrap();
    assert_eq!(client.pools().await.unwrap()[0].fairness, Fairness::Usage);
    assert!(client.queues().await.unwrap()[0].preemptible);

    let flags = ["--max-resources=gpu=8,memory=1Ti", "--tenant-max-resources=slots=3", "--preemptible=false"];
    db.slotwise(&["configure-queue", "red"]).args(flags).succeeds().await;
    let expected = json!({
        "max_resources": {"gpu": "8", "memory": "1Ti"}, "tenant_max_resources": {"slots": "3"}, "guarantee": {"gpu": 2},
        "preemptible": false, "min_runtime": "00:01:00",
    });
    assert_eq!(db.row(SETTINGS).await, expected);
    db.run(&["configure-pool", "default", "--fairness", "turns"]).await;
    assert_eq!(db.value("select fairness from slotwise.pools").await, "turns");
}

#[tokio::test]
async fn a_job_keeps_its_own_preemptible_in_a_list_and_through_updates() {
    let db = Db::new().await;
    let own = [json!(true), json!(false), json!(null)];
    let job = |n: usize| json!({"preemptible": own[n % 3], "resources": {"memory": n}, "tenant": format!("t{n}")});
    let jobs = db.enqueue_many((0..6).map(job)).await;
    let shown = "select preemptible from slotwise.jobs order by id";
    assert_eq!(db.column(shown).await, [own.clone(), own.clone()].concat());
    db.call("update_jobs", json!({"changes": {"requires": "gpu"}})).await;
    db.call("update_job", json!({"job_id": jobs[0], "reset": ["requires", "resources"]})).await;
    assert_eq!(db.column(shown).await, [own.clone(), own].concat());

    let wrong = json!({"jobs": [{"kind": "task", "preemptible": "perhaps"}]});
    db.refuses_call("enqueue_many", wrong).await.is(BAD_ARGUMENT, "jobs[0]: preemptible");
}
