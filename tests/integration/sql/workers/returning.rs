//! An evicted worker registers again, unless another has its name.

use super::*;

const NAME_IN_USE: &str = "55006";

async fn evicted(db: &Db) -> Value {
    let life = db.call("register_worker", json!({"name": "a", "kinds": ["task"]})).await;
    db.call("evict_worker", json!({"name": "a"})).await;
    json!({"name": "a", "kinds": ["task"], "previous": life})
}

#[tokio::test]
async fn a_repeated_registration_gives_the_same_life_until_another_takes_the_name() {
    let db = Db::new().await;
    let again = evicted(&db).await;
    let life = db.call("register_worker", again.clone()).await;
    assert_eq!(db.call("register_worker", again.clone()).await, life);

    let other = db.worker("a", json!({})).await;
    for take_over in [false, true] {
        let again = merged(again.clone(), json!({"take_over": take_over}));
        db.refuses_call("register_worker", again).await.is(NAME_IN_USE, "another worker");
    }
    assert_eq!(other.heartbeat().await["status"], "active");
}

#[tokio::test]
async fn a_life_that_is_forgotten_does_not_take_the_name_back() {
    let db = Db::new().await;
    let again = evicted(&db).await;
    db.round().await;
    let other = db.worker("a", json!({})).await;
    db.execute("update slotwise.worker set ended_at = ended_at - interval '2 hours' where ended_at is not null").await;
    db.round().await;
    assert_eq!(db.column("select id from slotwise.worker").await, std::slice::from_ref(&other.id));
    db.refuses_call("register_worker", again).await.is(NAME_IN_USE, "another worker");
}

#[tokio::test]
async fn a_life_that_a_failover_lost_outwaits_the_one_that_it_brought_back() {
    let db = Db::new().await;
    db.call("register_worker", json!({"name": "a", "kinds": ["task"]})).await;
    db.execute("update slotwise.heartbeat set heard_at = now() - interval '1 year'").await;
    let again = json!({"name": "a", "kinds": ["task"], "previous": NO_WORKER});
    db.connect().await.refuses_call("register_worker", again.clone()).await.is("40001", "try again");
    db.call("evict_worker", json!({"name": "a"})).await;
    db.call("register_worker", again).await;
}
