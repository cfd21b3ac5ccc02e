//! A URL that names a primary and its standby.

use std::collections::BTreeSet;

use slotwise::{Client, NewJob};

use super::rig::{Cluster, Proxy, Service, Standby, port_of};
use crate::support::{KIND, eventually, eventually_eq, json, slotwise};

/// The database of the first URL, at the address of each.
fn joined(urls: [&str; 2], query: &str) -> String {
    let [first, second] = urls.map(port_of);
    format!("{}?{query}", urls[0].replace(&format!(":{first}/"), &format!(":{first},127.0.0.1:{second}/")))
}

async fn reaches_standby(url: String) -> bool {
    let pool = slotwise::connect(&url).await.unwrap();
    sqlx::query_scalar("select pg_is_in_recovery()").fetch_one(&pool).await.unwrap()
}

#[tokio::test]
async fn the_session_is_of_the_kind_that_was_asked_for() {
    let primary = Cluster::start().await;
    let db = primary.db().await;
    let standby = Standby::of(&primary, &db).await;
    let asking = |urls, kind| joined(urls, &format!("target_session_attrs={kind}"));
    let (primary_first, standby_first) = ([&*db.url, &standby.url], [&*standby.url, &db.url]);

    for (kind, is_standby) in
        [("read-write", false), ("primary", false), ("read-only", true), ("standby", true), ("prefer-standby", true)]
    {
        assert_eq!(reaches_standby(asking(primary_first, kind)).await, is_standby, "{kind}");
        assert_eq!(reaches_standby(asking(standby_first, kind)).await, is_standby, "{kind}");
    }
    assert!(reaches_standby(asking(standby_first, "any")).await);
    assert!(!reaches_standby(asking([&db.url, &db.url], "prefer-standby")).await);
    let error = slotwise::connect(&asking([&standby.url, &standby.url], "read-write")).await.unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("is read-only"), "{error}");

    let mut reached = BTreeSet::new();
    eventually(async || {
        reached.insert(reaches_standby(joined(primary_first, "load_balance_hosts=random")).await);
        reached.len() == 2
    })
    .await;
}

#[tokio::test]
async fn everything_follows_a_failover_from_a_primary_that_falls_silent() {
    let primary = Cluster::start().await;
    let db = primary.db().await;
    let standby = Standby::synchronous(&primary, &db).await;
    let proxy = Proxy::to(&db.url).await;
    let url = joined([&proxy.url, &standby.url], "target_session_attrs=read-write&connect_timeout=2");
    let service = Service::start(&db, &url, &[]).await;
    let client = Client::new(slotwise::connect(&url).await.unwrap());
    let enqueue = async || client.enqueue(NewJob::new(KIND, json!({})).requires("absent")).await;
    enqueue().await.unwrap();

    proxy.go_silent();
    primary.crash().await;
    service.finish_job().await;
    let promoted = standby.promote().await;

    eventually(async || enqueue().await.inspect_err(|error| assert!(error.is_transient(), "{error}")).is_ok()).await;
    slotwise(&["enqueue", "other"]).env("DATABASE_URL", &url).succeeds().await;
    let listening = "select count(*) from pg_stat_activity where query like 'LISTEN \"slotwise\\_%'";
    eventually_eq(async || promoted.value(listening).await, 1).await;
    service.assert_unharmed(&promoted).await;
}
