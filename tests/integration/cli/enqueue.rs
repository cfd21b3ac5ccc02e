//! `slotwise enqueue`

use crate::support::{Db, KIND, Value, eventually, json};

const FROM_STDIN: [&str; 3] = ["enqueue", "--file", "-"];

fn line(payload: impl Into<Value>) -> String {
    json!({"kind": KIND, "payload": payload.into()}).to_string()
}

#[tokio::test]
async fn flags_become_the_jobs_options() {
    let db = Db::new().await;
    let parent = db.enqueue(json!({})).await;
    let flags = format!(
        "--queue models --priority -3 --requires vram>=40 --requires !spot --prefers zone=a:-50 --slots 2 \
         --resource memory=4Ki --sticky-key model --sticky-wait 90s --max-attempts 3 --retry-delay 500ms \
         --retry-max-delay 1m --timeout 2h --schedule-timeout 1d --unique-key once --unique-until started \
         --concurrency-key acme --concurrency-limit 5 --tenant acme --metadata [1] --depends-on {parent} \
         --run-at 2100-01-01T01:00:00+01:00"
    );
    let id = db.slotwise(&["enqueue", "train", r#"{"n": 1}"#]).args(flags.split_whitespace()).succeeds().await.stdout;
    let job = db.run(&["job", id.trim(), "--json"]).await.json();
    let expected = json!({
        "payload": {"n": 1}, "queue": "models", "priority": -3, "requires": "vram>=40, !spot", "slots": 2,
        "prefers": {"zone=a": -50}, "resources": {"memory": "4Ki"}, "sticky_key": "model", "sticky_wait": 90.0,
        "max_attempts": 3, "retry_delay": 0.5, "retry_max_delay": 60.0, "timeout": 7200.0, "schedule_timeout": 86400.0,
        "unique_key": "once", "unique_until": "started", "concurrency_key": "acme", "concurrency_limit": 5,
        "tenant": "acme", "metadata": [1], "depends_on": [parent], "run_at": "2100-01-01T00:00:00Z",
    });
    for (column, value) in expected.as_object().unwrap() {
        assert_eq!(&job[column], value, "{column}");
    }
    let again = db.run(&["enqueue", "train", "--unique-key", "once", "--json"]).await.json();
    assert_eq!(again, json!({"id": job["id"], "created": false}));
}

#[tokio::test]
async fn bad_input_gets_one_line_with_the_cause() {
    let db = Db::new().await;
    let cases: [(&[&str], &str); 6] = [
        (&["k", "{n: 1}"], "the payload is not JSON"),
        (&["k", "--requires", "a>>1"], "error: requires"),
        (&["k", "--timeout", "90"], "a number and a unit"),
        (&["k", "--run-at", "2030-01-01 09:00"], "a zone"),
        (&["--file", "-", "--queue", "mail"], "cannot be used with"),
        (&["--file", "missing.jsonl"], "cannot read missing.jsonl"),
    ];
    for (arguments, cause) in cases {
        let error = db.slotwise(&["enqueue"]).args(arguments).fails().await;
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(db.count("queued").await, 0);
}

#[tokio::test]
async fn wait_prints_the_result_or_fails_with_the_jobs_error() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({})).await;
    let run = async |report: &str, arguments: Value| {
        let waiting = db.spawn(&["enqueue", KIND, "--wait", "--max-attempts", "1"]);
        eventually(async || db.count("queued").await == 1).await;
        db.round().await;
        worker.report(report, &worker.only_held().await, arguments).await;
        waiting.finish().await
    };
    let completed = run("complete", json!({"result": {"sum": 5}})).await;
    assert_eq!((completed.status.code(), completed.json()), (Some(0), json!({"sum": 5})));
    let failed = run("fail", json!({"error": "out of ink"})).await;
    assert_eq!((failed.status.code(), failed.stdout.as_str()), (Some(1), ""));
    assert!(failed.stderr.contains("failed: out of ink"), "{}", failed.stderr);
}

#[tokio::test]
async fn wait_says_why_the_job_has_not_started() {
    let db = Db::new().await;
    db.spawn(&["enqueue", KIND, "--wait"]).logs("no_scheduler").await;
}

#[tokio::test]
async fn a_file_gives_the_same_jobs_however_it_was_saved() {
    let db = Db::new().await;
    let (first, second) = (line("café"), line(2));
    let utf16 = format!("\u{feff}{first}\r\n{second}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pretty = format!("{:#}", json!([{"kind": KIND, "payload": "café"}, {"kind": KIND, "payload": 2}]));
    let files: [Vec<u8>; 5] = [
        format!("{first}\n{second}").into(),
        format!("\u{feff}\r\n{first}\r\n  \r\n{second}\r\n\r\n").into(),
        format!("\u{feff}[{first},\r\n{second}]\r\n").into(),
        pretty.into(),
        utf16,
    ];
    for file in files {
        let ids = db.slotwise(&FROM_STDIN).stdin(file).succeeds().await.stdout;
        let ids = ids.lines().collect::<Vec<_>>().join(",");
        let payloads = db.column(format!("select payload from slotwise.jobs where id in ({ids}) order by id")).await;
        assert_eq!(payloads, [json!("café"), json!(2)]);
    }
    assert_eq!(db.slotwise(&FROM_STDIN).stdin("\n").succeeds().await.stdout, "");
}

#[tokio::test]
async fn a_whole_number_may_be_written_with_a_point() {
    let db = Db::new().await;
    db.slotwise(&FROM_STDIN).stdin(r#"{"kind": "k", "priority": 3.0, "prefers": {"spot": 50.0}}"#).succeeds().await;
    let job = &db.run(&["jobs", "--json"]).await.json()[0];
    assert_eq!((&job["priority"], &job["prefers"]), (&json!(3), &json!({"spot": 50})));
    assert!(db.slotwise(&FROM_STDIN).stdin(r#"{"kind": "k", "priority": 3.5}"#).fails().await.contains("priority"));
}

#[tokio::test]
async fn an_error_in_a_file_names_its_line_and_stores_nothing() {
    let db = Db::new().await;
    let good = line(1);
    let bad_lines: [(&[u8], &str); 8] = [
        (br#"{"kind": "k""#, "not JSON"),
        (br#"{"kind": "k", "payload": NaN}"#, r#"at "NaN}""#),
        (b"kind,payload", "write JSON Lines"),
        (br#"{"kind": "k", "requires": "a>>1"}"#, "requires"),
        (br#"{"kind": "k", "priorty": 1}"#, "priorty"),
        (br#"{"kind": "k", "payload": "\u0000"}"#, r"cannot store \u0000"),
        (b"{\"kind\": \"caf\xe9\"}", "UTF-8"),
        (b"7", "object"),
    ];
    for (bad, cause) in bad_lines {
        let file = [format!("{good}\r\n\r\n{good}\r\n").as_bytes(), bad, format!("\r\n{good}\r\n").as_bytes()].concat();
        let error = db.slotwise(&FROM_STDIN).stdin(file).fails().await;
        assert!(error.contains("standard input, line 4: ") && error.contains(cause), "{error}");
    }
    let error = db.slotwise(&FROM_STDIN).stdin(format!("[\n{good},\n{{}}\n]")).fails().await;
    assert!(error.contains("line 3: ") && error.contains("kind"), "{error}");
    assert_eq!(db.count("queued").await, 0);
}

#[tokio::test]
async fn a_file_larger_than_a_list_is_still_all_or_none() {
    let db = Db::new().await;
    let jobs = format!("{}\n", line(1)).repeat(100_001);
    let error = db.slotwise(&FROM_STDIN).stdin(format!("{jobs}{{}}")).fails().await;
    assert!(error.contains("line 100002: "), "{error}");
    assert_eq!(db.count("queued").await, 0);

    assert_eq!(db.slotwise(&FROM_STDIN).stdin(jobs).succeeds().await.stdout.lines().count(), 100_001);
    assert_eq!(db.count("queued").await, 100_001);
}

#[tokio::test]
async fn an_edit_of_the_holder_is_told_from_a_join() {
    let db = Db::new().await;
    let holder = db.enqueue(json!({"unique_key": "k", "payload": 1})).await;
    for (action, note, payload) in [("keep", "nothing was stored", 1), ("update", "was changed", 2)] {
        let enqueued = db.run(&["enqueue", KIND, "2", "--unique-key", "k", "--on-conflict", action]).await;
        assert!(enqueued.stderr.contains(note), "{}", enqueued.stderr);
        assert_eq!(db.job(holder).await["payload"], payload);
    }
}
