//! Private functions that only the processes of an earlier release call.

use super::*;
use crate::support::KIND;

#[tokio::test]
async fn the_first_provisioners_still_learn_of_limits_and_of_what_their_workers_hold() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "default", "concurrency_limit": 3})).await;
    db.execute("select slotwise._adopt_worker('fleet', 'own'), slotwise._adopt_worker('fleet', 'starting')").await;
    db.worker("own", json!({})).await;
    db.enqueue_many(vec![json!({}); 10]).await;
    db.round().await;

    let survey = db.value(format!("select slotwise._survey_fleet('fleet', 'default', '{{{KIND}}}')")).await;
    assert_eq!(survey["demand"][0]["classes"], json!([{"jobs": 9, "limits": {"queue default": 2}}]));
    let (life, starting) = (&survey["enrolled"][0]["life"], &survey["enrolled"][1]);
    assert_eq!((&life["takes_work"], &life["load"]["held_slots"]), (&json!(true), &json!(1)));
    assert_eq!((&starting["name"], &starting["life"]), (&json!("starting"), &Value::Null));
}
