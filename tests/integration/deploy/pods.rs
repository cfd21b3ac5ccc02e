//! `slotwise provision --backend kubernetes`, with no more rights than deploy/ gives it.

use super::{cluster::Namespace, kubelet::Kubelet, manifest, text};
use crate::{
    provision::{back_to_zero, ten_jobs, workers_ever},
    support::{ControlledCommands, Db, KIND, Program, Signal, Value, eventually, eventually_eq, json},
};

fn shipped_template() -> String {
    text(&manifest("kubernetes/provisioner.yaml")[0]["data"]["pod.yaml"]).to_owned()
}

/// The shipped template with one value set, as JSON.
fn template_with(parent: &str, key: &str, value: Value) -> String {
    let mut pod: Value = serde_saphyr::from_str(&shipped_template()).unwrap();
    pod.pointer_mut(parent).unwrap()[key] = value;
    pod.to_string()
}

/// The caller adds `-- COMMAND`.
fn fleet(namespace: &Namespace, db: &Db, token: &str, template: &str) -> Program {
    let flags = "--backend kubernetes --name fleet --max-workers 20 --slots 2 --idle-after 0s --kind";
    namespace.provision(db, token, template).args(flags.split(' ')).args([KIND])
}

async fn only_pod(namespace: &Namespace) -> Value {
    eventually_eq(async || namespace.pods().await.len(), 1).await;
    namespace.pods().await.remove(0)
}

async fn set_state(namespace: &Namespace, pod: &Value, state: Value) {
    let container =
        json!({"name": "worker", "state": state, "image": "", "imageID": "", "ready": false, "restartCount": 0});
    let path = namespace.path(&format!("pods/{}/status", text(&pod["metadata"]["name"])));
    namespace.admin("PATCH", &path, Some(&json!({"status": {"containerStatuses": [container]}}))).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn ten_jobs_start_five_pods_that_outlive_a_restart_and_then_go() {
    let (namespace, db, commands) = (Namespace::new().await, Db::new().await, ControlledCommands::waiting());
    let _scheduler = db.spawn(&["scheduler"]);
    let jobs = ten_jobs(&db).await;
    let start = || fleet(&namespace, &db, &namespace.token, &shipped_template()).args(commands.arguments()).spawn();
    let first = start();
    eventually_eq(async || namespace.pods().await.len(), 5).await;
    assert!(first.stop(Signal::SIGTERM).await.status.success());

    let second = start();
    second.logs("leading the fleet").await;
    let mut kubelet = Kubelet::new(&namespace, &db);
    eventually_eq(async || (kubelet.sync().await, db.count("running").await), (5, 10)).await;
    commands.let_all_finish();
    eventually_eq(async || kubelet.sync().await, 0).await;
    back_to_zero(&db).await;
    assert_eq!((commands.jobs(), db.count("completed").await, workers_ever(&db).await), (jobs, 10, json!(5)));
    assert!(!second.stderr().contains("starting") && !second.stderr().contains("WARN"), "{}", second.stderr());
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn a_pod_keeps_its_template_and_text_and_gets_the_url_from_a_secret() {
    let (namespace, db) = (Namespace::new().await, Db::new().await);
    db.enqueue(json!({})).await;
    let template = shipped_template().replace("spec:\n", "metadata: {labels: {team: a}}\nspec:\n")
        + "      env: [{name: DATABASE_URL, value: literal}, {name: MODE, value: fast}]\n";
    let as_saved_on_windows = format!("\u{feff}{}", template.replace('\n', "\r\n"));
    let fleet = fleet(&namespace, &db, &namespace.token, &as_saved_on_windows);
    let _fleet = fleet.args(["--secret=urls", "--address=$(POD_IP):1", "--", "echo", "$(DATABASE_URL)"]).spawn();

    let pod = only_pod(&namespace).await;
    let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
    let from_secret =
        json!({"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": "urls", "key": "worker-url"}}});
    assert_eq!(container["env"], json!([{"name": "MODE", "value": "fast"}, from_secret]));
    assert_eq!(super::arguments(&container["args"])[4..], ["--address=$(POD_IP):1", "--", "echo", "$$(DATABASE_URL)"]);
    assert_eq!(pod["metadata"]["labels"], json!({"team": "a", "slotwise/fleet": "fleet"}));
    assert_eq!((&spec["restartPolicy"], &spec["automountServiceAccountToken"]), (&json!("Never"), &json!(false)));
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn a_crashed_pod_is_replaced_and_one_that_can_never_start_ends_it() {
    let (namespace, db) = (Namespace::new().await, Db::new().await);
    db.enqueue(json!({})).await;
    let fleet = fleet(&namespace, &db, &namespace.token, &shipped_template()).args(["--", "cat"]).spawn();
    let crashed = only_pod(&namespace).await;
    set_state(&namespace, &crashed, json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})).await;
    fleet.logs("OOMKilled").await;

    let unstarted = json!({"terminated": {"exitCode": 128, "reason": "StartError", "message": "driver not loaded"}});
    set_state(&namespace, &only_pod(&namespace).await, unstarted).await;
    fleet.logs("StartError: driver not loaded").await;

    let next = only_pod(&namespace).await;
    assert_ne!(next["metadata"]["name"], crashed["metadata"]["name"]);
    set_state(&namespace, &next, json!({"waiting": {"reason": "InvalidImageName", "message": "bad tag"}})).await;
    let finished = fleet.finish().await;
    assert!(!finished.status.success() && finished.stderr.ends_with("InvalidImageName: bad tag\n"), "{finished:?}");
    assert_eq!(namespace.pods().await.len(), 0);
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn a_quota_that_is_used_up_is_outwaited() {
    let (namespace, db) = (Namespace::new().await, Db::new().await);
    let (none, quota) = (json!({"pods": "0"}), namespace.path("resourcequotas/pods"));
    let metadata = json!({"name": "pods"});
    namespace
        .create(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": none}}))
        .await;
    namespace.admin("PATCH", &format!("{quota}/status"), Some(&json!({"status": {"hard": none, "used": none}}))).await;
    db.enqueue(json!({})).await;
    let fleet = fleet(&namespace, &db, &namespace.token, &shipped_template()).args(["--", "cat"]).spawn();
    fleet.logs("exceeded quota").await;
    namespace.admin("DELETE", &quota, None).await;
    only_pod(&namespace).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn a_bad_template_or_token_ends_it_in_one_line_before_any_job_waits() {
    let (namespace, db) = (Namespace::new().await, Db::new().await);
    let (token, worker) = (namespace.token.as_str(), "/spec/containers/0");
    for (token, template, cause) in [
        ("wrong", shipped_template(), "(401)"),
        (token, template_with("", "metadata", json!({"namespace": "default"})), "allow create, list and delete"),
        (token, template_with("/spec", "hostNetwork", json!(true)), "violates PodSecurity"),
        (token, template_with(worker, "image", json!(" spaced ")), "(422)"),
        (token, template_with(worker, "resuorces", json!({})), "resuorces"),
        (token, template_with(worker, "name", json!("main")), "no container named worker"),
        (token, template_with(worker, "args", json!(["x"])), "has args"),
        (token, template_with("", "kind", json!("Deployment")), "not a Pod"),
        (token, template_with("", "metadata", json!({"labels": []})), "not a Pod"),
        (token, "spec: [".to_owned(), "line 1"),
    ] {
        let line = fleet(&namespace, &db, token, &template).args(["--", "cat"]).fails().await;
        assert!(line.contains(cause), "{line}");
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver and etcd; `make test-full` runs it"]
async fn it_needs_each_verb_of_its_role_and_is_allowed_nothing_else() {
    for (missing, verbs) in
        [("create", ["list", "delete"]), ("list", ["create", "delete"]), ("delete", ["create", "list"])]
    {
        let (namespace, db) = (Namespace::new().await, Db::new().await);
        let mut role = manifest("kubernetes/provisioner-access.yaml").remove(1);
        assert_eq!(
            role["rules"],
            json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["create", "list", "delete"]}])
        );
        assert_eq!(namespace.as_provisioner("GET", &namespace.path("secrets"), None).await.status, 403);

        role["rules"][0]["verbs"] = json!(verbs);
        let path =
            format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/roles/slotwise-provisioner", namespace.name);
        namespace.admin("PUT", &path, Some(&role)).await;
        eventually(async || !namespace.may(missing).await).await;
        db.enqueue(json!({})).await;
        let fleet = fleet(&namespace, &db, &namespace.token, &shipped_template());
        let finished = fleet.args(["--start-timeout=0s", "--", "cat"]).finish().await;
        let last_line = finished.stderr.lines().last().unwrap();
        assert!(
            !finished.status.success() && last_line.contains(&format!("cannot {missing} resource")),
            "{finished:?}"
        );
    }
}
