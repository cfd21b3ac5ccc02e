//! A database whose transactions are serializable unless they say otherwise.

use futures_util::future::join_all;
use slotwise::{Client, NewJob};

use super::rig::Service;
use crate::support::{Db, KIND, eventually_eq, json};

#[tokio::test]
async fn a_serializable_default_causes_no_conflicts() {
    for flags in [&[][..], &["--poll-only"]] {
        let db = Db::empty().await;
        db.execute(format!("alter database {} set default_transaction_isolation = serializable", db.name)).await;
        tokio::join!(db.run(&["migrate"]), db.run(&["migrate"]), db.run(&["migrate"]));
        let mut service = Service::start(&db, &db.url, flags).await;
        service.finish_job().await;

        let client = Client::new(slotwise::connect(&db.url).await.unwrap());
        let job = |number: i32| NewJob::new(KIND, json!({})).unique_key(number.to_string());
        for enqueued in join_all((0..30).map(|number| client.enqueue(job(number)))).await {
            enqueued.unwrap();
        }

        eventually_eq(async || db.count("completed").await, 31).await;
        service.assert_working(&db).await;
        assert!(!service.logs().contains("serialize"), "{}", service.logs());
    }
}

#[tokio::test]
async fn unusual_defaults_change_nothing_for_slotwises_own_connections() {
    let settings = [
        "default_transaction_isolation = 'repeatable read'",
        "datestyle = 'SQL, DMY'",
        "intervalstyle = sql_standard",
        "timezone = 'Pacific/Chatham'",
        "search_path = ''",
        "standard_conforming_strings = off",
    ];
    for flags in [&[][..], &["--poll-only"]] {
        let (usual, db) = (Db::new().await, Db::empty().await);
        for setting in settings {
            db.execute(format!("alter database {} set {setting}", db.name)).await;
        }
        db.run(&["migrate"]).await;
        let mut shown = Vec::new();
        for db in [&usual, &db] {
            db.run(&["configure-queue", "q", "--retention", "36h"]).await;
            let options =
                ["--queue", "q", "--timeout", "25h 1s", "--run-at", "2999-03-04T05:06:07Z", "--requires", "a=b"];
            db.slotwise(&["enqueue", "other", r#"{"path": "a\\b"}"#]).args(options).succeeds().await;
            let job = db.run(&["jobs", "--json"]).await.json()[0].clone();
            let queues = db.run(&["queues", "--json"]).await.json();
            let queue = queues.as_array().unwrap().iter().find(|queue| queue["name"] == "q").unwrap();
            let values = [&job["payload"], &job["timeout"], &job["run_at"], &job["requires"], &queue["retention"]];
            assert!(values.iter().all(|value| !value.is_null()), "{job} {queue}");
            shown.push(json!(values));
        }
        assert_eq!(shown[0], shown[1]);

        let service = Service::start(&db, &db.url, flags).await;
        service.finish_job().await;
        for read in ["status", "workers", "pools", "health", "throughput", "demand", "schedulers"] {
            db.run(&[read]).await;
        }
        service.assert_unharmed(&db).await;
    }
}
