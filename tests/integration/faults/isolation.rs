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
