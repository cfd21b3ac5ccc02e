//! Private functions that the processes of an earlier release call.

use std::process::Command;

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

#[tokio::test]
async fn the_private_functions_that_sdks_call_are_in_the_snapshot() {
    let mut search = Command::new("grep");
    search.args(["-rhoIE", r#"(slotwise\.|call\(")_[a-z_]+"#, "sdk/python/src", "sdk/typescript/src"]);
    let sources = String::from_utf8(search.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap().stdout).unwrap();
    let called = Vec::from_iter(sources.split(['\n', '.', '"']));

    let private = "select proname from pg_proc where pronamespace = 'slotwise'::regnamespace and proname ~ '^_'";
    let mut functions = Db::new().await.column(private).await;
    functions.retain(|name| called.contains(&name.as_str().unwrap()));
    assert!(!functions.is_empty());
    for name in functions {
        let line = format!("function {}(", name.as_str().unwrap());
        assert!(include_str!("../../snapshots/schema.txt").contains(&line), "add {name} to tests/snapshots/schema.sql");
    }
}
