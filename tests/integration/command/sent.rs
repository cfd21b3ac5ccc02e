//! `--accept-commands`

use super::*;

const COMMAND: &str = "slotwise.command";

async fn accepting() -> (Db, [Process; 2]) {
    let db = Db::new().await;
    let processes = [db.spawn(&["worker", "--accept-commands"]), db.spawn(&["scheduler"])];
    (db, processes)
}

fn sending(argv: &[&str]) -> Value {
    json!({"kind": COMMAND, "payload": {"argv": argv}, "max_attempts": 1})
}

#[tokio::test]
async fn arguments_arrive_as_sent_with_no_input_and_give_no_result() {
    let (db, _processes) = accepting().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let script = r#"{ cat; printf '[%s]' "$@"; } > "$0"; echo 7"#;
    let job = sending(&["sh", "-c", script, file.path().to_str().unwrap(), "a b", "", "$HOME;*", "é\n", "--help"]);
    assert_eq!(result_of(&db, job).await, Value::Null);
    assert_eq!(std::fs::read_to_string(file).unwrap(), "[a b][][$HOME;*][é\n][--help]");
}

#[tokio::test]
async fn a_payload_that_names_no_command_fails_for_good() {
    let (db, _processes) = accepting().await;
    for (payload, naming) in [
        (json!([["true"]]), "not an object"),
        (json!({}), "missing field `argv`"),
        (json!({"argv": "true"}), "expected a sequence"),
        (json!({"argv": ["sleep", 1]}), "expected a string"),
        (json!({"argv": []}), "names no program"),
        (json!({"argv": [""]}), "names no program"),
    ] {
        let id = db.enqueue(json!({"kind": COMMAND, "payload": payload})).await;
        assert_eq!(assert_fails(&db, id, naming).await["attempt"], 1);
    }
}

#[tokio::test]
async fn the_flag_goes_beside_a_command_of_the_workers_own() {
    let (db, _processes) = working(&["--accept-commands"], "echo 7").await;
    assert_eq!(result_of(&db, json!({})).await, 7);
    assert_fails(&db, db.enqueue(sending(&["sh", "-c", "exit 3"])).await, "exit status: 3").await;
}

#[tokio::test]
async fn only_the_flag_takes_the_kind() {
    let db = Db::new().await;
    for (arguments, naming) in [
        (["--kind", COMMAND, "--", "true"].as_slice(), "--accept-commands"),
        (&["--accept-commands", "--kind", KIND], "COMMAND"),
        (&["--accept-commands", "--", "true"], "--kind"),
    ] {
        let line = db.slotwise(&["worker"]).args(arguments).fails().await;
        assert!(line.contains(naming), "wanted {naming:?} in {line}");
    }
}

#[tokio::test]
async fn a_provisioner_starts_workers_that_accept_commands() {
    let db = Db::new().await;
    let provisioner = ["provision", "--backend", "process", "--max-workers", "1", "--accept-commands"];
    let _processes = [db.spawn(&provisioner), db.spawn(&["scheduler"])];
    result_of(&db, sending(&["true"])).await;
}
