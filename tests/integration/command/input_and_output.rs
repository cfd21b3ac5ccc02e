//! A command's payload, result and error.

use super::*;

/// Runs each job's payload, a JSON string without escapes, as a script.
const RUN_PAYLOAD: &str = r#"script=$(cat); script=${script#?}; eval "${script%?}""#;

#[tokio::test]
async fn the_payload_comes_back_from_cat_digit_for_digit() {
    let db = Db::new().await;
    let _processes = [db.spawn(&["worker", "--kind", KIND, "--", "cat"]), db.spawn(&["scheduler"])];
    let payload = r#"{"big": 123456789012345678901234567890.123456789012345678900, "text": "$(id); é"}"#;
    db.execute(format!("select slotwise.enqueue('{KIND}', '{payload}')")).await;
    db.execute(format!("select slotwise.enqueue('{KIND}', to_jsonb(repeat('x', 3000000)))")).await;
    let same = "select count(*) from slotwise.jobs where result::text = payload::text";
    eventually_eq(async || db.value(same).await, 2).await;
}

#[tokio::test]
async fn a_command_need_not_read_its_payload() {
    let (db, _processes) = working(&[], "echo 7").await;
    assert_eq!(result_of(&db, json!({"payload": "x".repeat(1 << 20)})).await, 7);
}

#[tokio::test]
async fn output_is_json_if_it_can_be_and_otherwise_a_string() {
    let db = Db::new().await;
    let outputs: [(&[u8], Value); 6] = [
        (b" {\"a\": [1]}\r\n", json!({"a": [1]})),
        (b"plain words\n", json!("plain words\n")),
        (b"", json!("")),
        (b"a\0b\xff", json!("a\u{fffd}b\u{fffd}")),
        (br#""\u0000""#, json!(r#""\u0000""#)),
        (b"1e999999", json!("1e999999")),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let _processes = [script_worker(&db, &[], r#"cat "$0""#).args([file.path()]).spawn(), db.spawn(&["scheduler"])];
    for (output, result) in outputs {
        std::fs::write(&file, output).unwrap();
        assert_eq!(result_of(&db, json!({})).await, result);
    }
}

#[tokio::test]
async fn a_failure_keeps_the_status_and_the_end_of_standard_error() {
    let (db, _processes) = working(&[], RUN_PAYLOAD).await;
    let scripts = ["head -c 5000000 /dev/zero >&2; echo no disk >&2; exit 3", "kill -9 $$"];
    let ids = db.enqueue_many(scripts.map(|script| json!({"payload": script, "max_attempts": 1}))).await;

    let job = assert_fails(&db, ids[0], "exit status: 3").await;
    assert!(job["error"].as_str().unwrap().ends_with("no disk"));
    assert_fails(&db, ids[1], "SIGKILL").await;
}

#[tokio::test]
async fn output_past_the_limit_fails_the_job_for_good() {
    let (db, _processes) = working(&[], "head -c 100000000 /dev/zero").await;
    assert_eq!(assert_fails(&db, db.enqueue(json!({})).await, "16 MiB").await["attempt"], 1);
}

#[tokio::test]
async fn the_payload_is_a_line_that_a_shell_can_read() {
    let (db, _processes) = working(&[], r#"while read -r line; do printf '[%s]' "$line"; done"#).await;
    assert_eq!(result_of(&db, json!({"payload": {"a": "b\nc"}})).await, json!([{"a": "b\nc"}]));
}
