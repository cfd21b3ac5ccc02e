//! The worker's flags: what they register, and which are refused.

use super::*;

#[tokio::test]
async fn the_flags_are_what_the_worker_registers() {
    let flags = "--kind other --slots 2 --prefetch 3 --label vram=80 --label version=1.10 --resource memory=1Ki \
                 --device gpu=0,1 --device gpu=2 --queue a --pool p --address host:1 --poll-only \
                 --device-memory gpu=1Ki,2Ki --device-memory gpu=3";
    let (db, _processes) = working(&Vec::from_iter(flags.split_whitespace()), "true").await;
    let columns = "kinds, slots, labels, resources, devices, device_memory, queues, pool, address";
    let wanted = json!({
        "kinds": ["other", KIND], "slots": 5, "labels": {"vram": 80, "version": "1.10"},
        "resources": {"memory": 1024, "gpu": 3}, "devices": {"gpu": ["0", "1", "2"]},
        "device_memory": {"gpu": [1024, 2048, 3]}, "queues": ["a"], "pool": "p", "address": "host:1",
    });
    eventually_eq(async || db.rows(format!("select {columns} from slotwise.workers")).await, [wanted]).await;
}

#[tokio::test]
async fn a_worker_can_declare_and_measure_its_machine() {
    let (db, _processes) = working(&["--detect-resources", "--report-usage", "--resource", "cpu=77"], "true").await;
    let measured = "select resources, usage from slotwise.workers where (usage -> 'cpu')::numeric > 0";
    eventually(async || !db.rows(measured).await.is_empty()).await;

    let worker = db.row("select resources, usage from slotwise.workers").await;
    assert_eq!(worker["resources"]["cpu"], 77);
    let [all, used] = ["resources", "usage"].map(|column| worker[column]["memory"].as_u64().unwrap());
    assert!(1 << 20 < used && used < all, "{worker}");
}

#[tokio::test]
async fn a_mistake_is_one_line_and_registers_nothing() {
    let db = Db::new().await;
    let not_executable = tempfile::NamedTempFile::new().unwrap();
    for (arguments, naming) in [
        (vec!["--", "no-such-program"], "no-such-program"),
        (vec!["--", not_executable.path().to_str().unwrap()], "executable"),
        (vec!["--label", "zone", "--", "true"], "--label"),
        (vec!["--resource", "memory=lots", "--", "true"], "lots"),
        (vec!["--device", "gpu=0,0", "--", "true"], "twice"),
        (vec!["--device", "gpu=0", "--device-memory", "gpu=1,2", "--", "true"], "a list of length 2"),
        (vec!["--slots", "0", "--", "true"], "--slots"),
        (vec!["--grace-period", "90", "--", "true"], "a number and a unit"),
        (vec!["--kill-after", "90", "--", "true"], "a number and a unit"),
        (vec![], "COMMAND"),
    ] {
        let line = db.slotwise(&["worker", "--kind", KIND]).args(arguments).fails().await;
        assert!(line.contains(naming), "wanted {naming:?} in {line}");
    }
    assert_eq!(db.value("select count(*) from slotwise.workers").await, 0);
    assert!(script_worker(&Db::empty().await, &[], "true").fails().await.contains("slotwise migrate"));
}

#[tokio::test]
async fn workers_without_names_do_not_replace_each_other() {
    let db = Db::new().await;
    let _workers = [(); 2].map(|()| db.spawn(&["worker", "--kind", KIND, "--", "true"]));
    eventually_eq(async || db.column("select status from slotwise.workers").await, ["idle", "idle"]).await;
}

#[tokio::test]
async fn a_list_in_one_flag_is_one_value_with_a_warning() {
    let flags = ["--queue", "a,b", "--label", "a=1,b=2", "--kind", "x,y", "--label", "cpus=0,1", "--device", "gpu=0,1"];
    let (db, [worker, _scheduler]) = working(&flags, "true").await;
    worker.logs("registered").await;
    let stderr = worker.stderr();
    let warnings = Vec::from_iter(stderr.lines().filter(|line| line.contains("repeat the flag")));
    assert_eq!(warnings.len(), 3, "{stderr}");
    assert!(["--kind", "--queue", "--label"].iter().zip(warnings).all(|(flag, line)| line.contains(flag)), "{stderr}");
    let wanted = json!({"queues": ["a,b"], "labels": {"a": "1,b=2", "cpus": "0,1"}});
    assert_eq!(db.row("select queues, labels from slotwise.workers").await, wanted);
}
