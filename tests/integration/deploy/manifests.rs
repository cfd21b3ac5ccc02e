//! The manifests in deploy/.

use std::fs;

use super::{ROOT, arguments, cluster::Namespace, kubelet::Kubelet, manifest, text};
use crate::support::{Db, Sql, Value, eventually_eq, http, json};

fn container(file: &str) -> Value {
    let workload = manifest(file).into_iter().find(|object| object["spec"]["template"].is_object()).unwrap();
    workload["spec"]["template"]["spec"]["containers"][0].clone()
}

/// A URL with the access that the container's key in the Secret stands for.
async fn url_for(db: &Db, container: &Value) -> String {
    let access = text(&container["env"][0]["valueFrom"]["secretKeyRef"]["key"]).strip_suffix("-url").unwrap();
    db.url_with_access(text(&container["name"]), access).await
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn the_api_server_accepts_every_manifest_under_the_restricted_standard() {
    let namespace = Namespace::new().await;
    let files = fs::read_dir(format!("{ROOT}/deploy/kubernetes")).unwrap();
    let files = files.map(|file| format!("kubernetes/{}", file.unwrap().file_name().display()));
    // The namespace was made with the access file, and the server does not know KEDA's own kinds.
    for file in files.filter(|file| !file.contains("access")).chain(["keda/workers.yaml".to_owned()]) {
        for object in manifest(&file) {
            namespace.create(&object).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn the_containers_run_a_job_with_their_arguments_and_access_and_pass_their_probes() {
    let (namespace, db) = (Namespace::new().await, Db::empty().await);
    db.run(&arguments(&container("kubernetes/migrate.yaml")["args"])).await;
    let mut services = Vec::new();
    for service in ["kubernetes/scheduler.yaml", "kubernetes/dashboard.yaml"].map(container) {
        let process =
            db.slotwise(&arguments(&service["args"])).env("DATABASE_URL", url_for(&db, &service).await).spawn();
        let origin = http::origin_of(&process).await;
        for probe in ["livenessProbe", "readinessProbe"] {
            let url = format!("{origin}{}", service[probe]["httpGet"]["path"].as_str().unwrap_or("/"));
            eventually_eq(async || http::get(&url).await.status, 200).await;
        }
        services.push(process);
    }

    let (provisioner, template) = (container("kubernetes/provisioner.yaml"), manifest("kubernetes/provisioner.yaml"));
    let flags = arguments(&provisioner["args"]).into_iter().skip(1).filter(|flag| !flag.starts_with("--pod-template"));
    let fleet = namespace.provision(&db, &namespace.token, text(&template[0]["data"]["pod.yaml"]));
    let _fleet = fleet.args(flags).env("DATABASE_URL", url_for(&db, &provisioner).await).spawn();
    let job = db.enqueue(json!({"kind": "echo", "payload": {"hello": 1}})).await;
    let mut kubelet = Kubelet::new(&namespace, &db);
    eventually_eq(async || (kubelet.sync().await, db.job(job).await["result"].take()), (1, json!({"hello": 1}))).await;
}

#[tokio::test]
async fn the_keda_query_counts_the_slots_that_are_held_or_that_more_workers_would_fill() {
    let db = Db::new().await;
    let url = db.url_with_access("keda", "viewer").await;
    let (viewer, objects) = (Sql::connect(&url).await, manifest("keda/scaled-object.yaml"));
    let slots = async || viewer.value(text(&objects[1]["spec"]["triggers"][0]["metadata"]["query"])).await;
    assert_eq!(slots().await, 0);

    db.call("pause_queue", json!({"queue": "paused"})).await;
    db.enqueue_many([
        json!({"kind": "echo", "queue": "paused"}),
        json!({"kind": "echo", "requires": "gpu"}),
        json!({}),
    ])
    .await;
    db.enqueue_many([json!({"kind": "echo", "slots": 2}), json!({"kind": "echo", "gang": 2}), json!({"kind": "echo"})])
        .await;
    assert_eq!(slots().await, 5);
    let worker = db.worker("one", json!({"kinds": ["echo"], "slots": 2})).await;
    db.round().await;
    assert_eq!((db.count("running").await, slots().await), (1, json!(5)));
    worker.complete_all().await;

    let _workers = db.spawn(&arguments(&container("keda/workers.yaml")["args"]));
    db.call("drain_worker", json!({"name": "one"})).await;
    let _scheduler = db.spawn(&["scheduler"]);
    eventually_eq(slots, 0).await;
}
