//! Values that could be read in more than one way.

use super::*;
use crate::support::KIND;

#[tokio::test]
async fn a_selector_can_name_an_empty_label() {
    let db = Db::new().await;
    let mut workers = Vec::new();
    for (name, labels) in [("absent", json!({})), ("empty", json!({"x": ""})), ("full", json!({"x": "a"}))] {
        workers.push(db.worker(name, json!({"labels": labels, "slots": 20})).await);
    }
    let cases = [
        ("x=", "empty"),
        ("x == , !y", "empty"),
        ("x, x!=", "full"),
        ("!x, x!=", "absent"),
        ("x in (b,)", "empty"),
        ("x in ( , b)", "empty"),
        ("x in (b,,c)", "empty"),
        ("x notin (a,)", "absent"),
        ("y=", "-"),
    ];
    let jobs = db.enqueue_many(cases.map(|(selector, _)| json!({"requires": selector}))).await;
    db.round().await;
    assert_eq!(db.placed(&jobs).await, cases.map(|(_, worker)| worker));
    db.refuses_call("enqueue", json!({"kind": KIND, "requires": "x>"})).await.is(BAD_ARGUMENT, "decimal number");
}

#[tokio::test]
async fn every_kind_of_space_may_surround_a_term() {
    let db = Db::new().await;
    db.worker("a", json!({"labels": {"x": 1}, "slots": 6})).await;
    let selectors =
        " \t\n\r\x0b\x0c".chars().map(|space| " x , x = 1 , x in ( 1 , 2 ) ".replace(' ', &space.to_string()));
    let jobs = db.enqueue_many(selectors.map(|selector| json!({"requires": selector}))).await;
    db.round().await;
    assert_eq!(db.placed(&jobs).await, ["a"; 6]);
}

#[tokio::test]
async fn a_long_amount_is_not_read_by_its_start() {
    let db = Db::new().await;
    let zeros = "0".repeat(400);
    for amount in [format!("{zeros}5"), format!("1.{zeros}Gi"), format!("0.{zeros}1"), format!("1.{zeros} cats")] {
        let job = json!({"kind": KIND, "resources": {"memory": amount}});
        db.refuses_call("enqueue", job).await.is(BAD_ARGUMENT, "the limit is 400");
    }
}

#[tokio::test]
async fn a_time_means_the_same_under_every_date_style_or_is_refused() {
    let db = Db::new().await;
    for style in ["ISO, MDY", "SQL, DMY", "Postgres, YMD"] {
        let sql = db.connect().await;
        sql.execute(format!("set datestyle = '{style}'; set timezone = 'Asia/Tokyo'")).await;
        for unclear in [
            "03/04/2027",
            "3.4.2027 09:00",
            "03-04-27",
            "13/04/2027",
            "04/13/2027",
            "4 Mar 27",
            "2027-03-04 9:00 UTC+2",
            "2027-03-04 9:00 UTC+00:30",
            "2027-03-04 9:00 CET+2",
        ] {
            let refusal = sql.refuses_call("enqueue_many", json!({"jobs": [{"kind": KIND, "run_at": unclear}]})).await;
            refusal.is(BAD_ARGUMENT, "ambiguous");
            refusal.is(BAD_ARGUMENT, "run_at");
        }
        for clear in [
            "2027-03-04T00:00:00Z",
            "2027-03-04 09:00",
            "2027/03/04 09:00",
            "20270304T000000Z",
            "March 4, 2027 9:00",
            "Thu, 04 Mar 2027 00:00:00 GMT",
        ] {
            let job = sql.enqueue_many([json!({"run_at": clear})]).await[0];
            assert_eq!(db.job(job).await["run_at"], db.moment("2027-03-04Z").await, "{clear} under {style}");
        }
    }
    let from_file = db.slotwise(&["enqueue", "--file", "-"]).stdin(r#"{"kind": "k", "run_at": "03/04/2027"}"#);
    assert!(from_file.fails().await.contains("ambiguous"));
    assert!(db.slotwise(&["enqueue", "k", "--run-at", "03/04/2027"]).fails().await.contains("ambiguous"));
}

#[tokio::test]
async fn an_interval_means_the_same_under_every_interval_style() {
    let db = Db::new().await;
    for style in ["postgres", "sql_standard", "iso_8601"] {
        let sql = db.connect().await;
        sql.execute(format!("set intervalstyle = {style}")).await;
        let job = sql.enqueue_many([json!({"timeout": "-1 30:00:00"})]).await[0];
        assert_eq!(db.job(job).await["timeout"], "-1 days +30:00:00", "{style}");
    }
}

#[tokio::test]
async fn a_decimal_comma_in_an_interval_is_refused() {
    let db = Db::new().await;
    for option in ["delay", "timeout"] {
        let jobs = json!({"jobs": [{"kind": KIND, option: "1,5 hours"}]});
        db.refuses_call("enqueue_many", jobs).await.is(BAD_ARGUMENT, "1.5 hours");
    }
    let job = db.enqueue_many([json!({"timeout": "1 day, 2:00:00", "payload": "1,5", "tenant": "1,5"})]).await[0];
    assert_eq!(db.job(job).await["timeout"], "1 day 02:00:00");
}

#[tokio::test]
async fn thousandths_of_a_byte_are_accepted_with_one_warning() {
    let db = Db::new().await;
    let warnings = async |call: &str| {
        let psql = db.server.program("psql").args([&db.name, "--command", &format!("select slotwise.{call}")]);
        psql.succeeds().await.stderr.matches("did you mean 512Mi?").count()
    };
    let job = r#"{"kind": "k", "resources": {"memory": "512m"}}"#;
    for call in [
        r#"enqueue('k', resources => '{"memory": "512m"}')"#,
        r#"register_worker('w', '{j}', resources => '{"ephemeral-storage": "512m"}')"#,
        r#"put_daemon('d', 'k', resources => '{"memory": "512m"}')"#,
        &format!("put_schedule('s', '@yearly', '{job}')"),
        &format!("enqueue_many(jsonb_agg('{job}' || jsonb_build_object('priority', n))) from generate_series(1, 3) n"),
    ] {
        assert_eq!(warnings(call).await, 1, "{call}");
    }
    assert_eq!(warnings(r#"enqueue('k', resources => '{"cpu": "512m", "memory": "512M"}')"#).await, 0);
    assert_eq!(warnings(r#"heartbeat(id, '{"memory": "512m"}') from slotwise.workers"#).await, 0);

    let enqueued = db.run(&["enqueue", "k", "--resource", "memory=512m"]).await;
    assert_eq!(enqueued.stderr.matches("512Mi").count(), 1, "{enqueued:?}");
    let worker = db.spawn(&["worker", "--kind", "k", "--resource", "memory=512m", "--", "cat"]);
    worker.logs("512Mi").await;

    db.execute("update slotwise.schedule set covered_until = now() - interval '2 years'").await;
    assert!(!db.run(&["scheduler", "--once"]).await.stderr.contains("512Mi"));
    assert!(db.value("select last_job_id from slotwise.schedules").await.is_number());
}

/// Before PostgreSQL 17, which has infinite intervals, this tries the longest that there are.
#[tokio::test]
async fn an_endless_interval_means_never() {
    let db = Db::new().await;
    let never = if db.try_execute("select interval 'infinity'").await.is_ok() { "infinity" } else { "178000000 years" };
    let endless = |names: &[&str]| Value::from_iter(names.iter().map(|name| (*name, never)));
    configure_pool(&db, endless(&["unhealthy_after", "evict_after", "stop_timeout", "reserve_after"])).await;
    configure_queue(&db, merged(endless(&["rate_period", "retention", "failed_retention"]), json!({"rate_limit": 3})))
        .await;
    let worker = db.worker("a", json!({"slots": 9})).await;
    let options = endless(&["sticky_wait", "retry_delay", "retry_max_delay", "timeout", "schedule_timeout"]);
    let mut jobs = db.enqueue_many(vec![merged(options.clone(), json!({"sticky_key": "k"})); 3]).await;
    jobs.extend([db.enqueue(options).await, db.enqueue(endless(&["delay"])).await]);
    db.round().await;

    let held = worker.held().await;
    assert!(worker.complete(&held[0]).await && worker.fail(&held[1], "broke").await);
    assert!(worker.report("release", &held[2], endless(&["delay"])).await);
    assert_eq!(worker.heartbeat().await["next_in"], "00:00:03");
    db.round().await;
    assert_eq!(states(&db, &jobs).await, ["completed", "scheduled", "scheduled", "queued", "scheduled"]);
    for listing in ["status", "jobs", "job 2", "explain 2", "explain 4", "queues", "pools", "workers", "demand"] {
        db.run(&Vec::from_iter(listing.split(' '))).await;
    }
    let negative = json!({"kind": KIND, "timeout": format!("-{never}")});
    db.refuses_call("enqueue", negative).await.is(BAD_ARGUMENT, "negative");
}
