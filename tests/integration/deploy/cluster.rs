//! A Kubernetes API server on loopback, with a namespace for each test.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener, TcpStream},
    path::PathBuf,
    sync::{Arc, Weak},
};

use tempfile::TempDir;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::{array, manifest, text, tool};
use crate::support::{
    Db, Process, Program, Value, eventually, eventually_eq,
    http::{self, Reply},
    json,
};

/// Tests that run at the same time share a server, which ends with the last of them.
static SHARED: Mutex<Weak<Cluster>> = Mutex::const_new(Weak::new());

struct Cluster {
    url: String,
    admin_token: String,
    _servers: [Process; 2],
    directory: TempDir,
}

impl Cluster {
    async fn shared() -> Arc<Self> {
        let mut shared = SHARED.lock().await;
        if let Some(cluster) = shared.upgrade() {
            return cluster;
        }
        let cluster = Arc::new(Self::start().await);
        *shared = Arc::downgrade(&cluster);
        cluster
    }

    async fn start() -> Self {
        let (directory, admin_token) = (tempfile::tempdir().unwrap(), Uuid::new_v4().to_string());
        fs::write(directory.path().join("tokens"), format!("{admin_token},admin,admin,system:masters\n")).unwrap();
        let reserved = [(); 3].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
        let [port, store, peers] = reserved.map(|listener| listener.local_addr().unwrap().port());
        let start = async |name, flags: String, port| {
            let server = tool(name).args(flags.split_whitespace()).current_dir(&directory).spawn();
            eventually(async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()).await;
            server
        };
        let etcd = format!(
            "--data-dir=etcd --listen-peer-urls=http://127.0.0.1:{peers}
             --initial-advertise-peer-urls=http://127.0.0.1:{peers} --initial-cluster=default=http://127.0.0.1:{peers}
             --listen-client-urls=http://127.0.0.1:{store} --advertise-client-urls=http://127.0.0.1:{store}"
        );
        // It makes its own certificate, whose key also signs the tokens of service accounts.
        let api_server = format!(
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} --cert-dir=.
             --etcd-servers=http://127.0.0.1:{store} --endpoint-reconciler-type=none
             --service-cluster-ip-range=10.0.0.0/24 --token-auth-file=tokens --authorization-mode=RBAC
             --service-account-issuer=test --service-account-key-file=apiserver.key
             --service-account-signing-key-file=apiserver.key"
        );
        let _servers = [start("etcd", etcd, store).await, start("kube-apiserver", api_server, port).await];
        let cluster = Self { url: format!("https://127.0.0.1:{port}"), admin_token, _servers, directory };
        // In stages, since on a busy machine the whole start outlasts the patience of one wait.
        for stage in ["/readyz/informer-sync", "/readyz/poststarthook/rbac/bootstrap-roles", "/readyz"] {
            eventually_eq(async || cluster.call(&cluster.admin_token, "GET", stage, None).await.status, 200).await;
        }
        cluster
    }

    fn certificate(&self) -> PathBuf {
        self.directory.path().join("apiserver.crt")
    }

    async fn call(&self, token: &str, method: &str, path: &str, body: Option<&Value>) -> Reply {
        let (certificate, bearer) = (self.certificate(), format!("Authorization: Bearer {token}"));
        let format = if method == "PATCH" { "merge-patch+json" } else { "json" };
        let (content, body) = (format!("Content-Type: application/{format}"), body.map(Value::to_string));
        let mut options = vec!["--cacert", certificate.to_str().unwrap(), "-X", method, "-H", &bearer, "-H", &content];
        options.extend(body.iter().flat_map(|body| ["--data-raw", body]));
        http::request(format!("{}{path}", self.url), &options).await
    }
}

/// Holds pods to the `restricted` security standard, and has the provisioner's account and role.
pub struct Namespace {
    pub name: String,
    cluster: Arc<Cluster>,
    /// Of the provisioner's service account.
    pub token: String,
}

impl Namespace {
    pub async fn new() -> Self {
        let namespace =
            Self { name: Uuid::new_v4().to_string(), cluster: Cluster::shared().await, token: String::new() };
        let labels = json!({
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/warn": "restricted",
        });
        let metadata = json!({"metadata": {"name": namespace.name, "labels": labels}});
        namespace.admin("POST", "/api/v1/namespaces", Some(&metadata)).await;
        namespace.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})).await;
        for object in manifest("kubernetes/provisioner-access.yaml") {
            namespace.create(&object).await;
        }
        let path = namespace.path("serviceaccounts/slotwise-provisioner/token");
        let token =
            text(&namespace.admin("POST", &path, Some(&json!({"spec": {}}))).await["status"]["token"]).to_owned();
        let namespace = Self { token, ..namespace };
        eventually(async || namespace.may("list").await).await;
        namespace
    }

    /// Of a core resource in this namespace.
    pub fn path(&self, resource: &str) -> String {
        format!("/api/v1/namespaces/{}/{resource}", self.name)
    }

    /// Expects success, and no warning.
    pub async fn admin(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        let reply = self.cluster.call(&self.cluster.admin_token, method, path, body).await;
        assert!(reply.status < 300 && !reply.head.to_lowercase().contains("\nwarning:"), "{reply:?}");
        serde_json::from_str(&reply.body).unwrap()
    }

    pub async fn as_provisioner(&self, method: &str, path: &str, body: Option<&Value>) -> Reply {
        self.cluster.call(&self.token, method, path, body).await
    }

    /// Whether the provisioner may do this to pods.
    pub async fn may(&self, verb: &str) -> bool {
        let review =
            json!({"spec": {"resourceAttributes": {"namespace": self.name, "resource": "pods", "verb": verb}}});
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let reply = self.as_provisioner("POST", path, Some(&review)).await;
        serde_json::from_str::<Value>(&reply.body).unwrap()["status"]["allowed"] == true
    }

    /// Refuses unknown fields.
    pub async fn create(&self, object: &Value) {
        let (version, kind) = (text(&object["apiVersion"]), text(&object["kind"]).to_lowercase());
        let root = if version == "v1" { "api" } else { "apis" };
        let plural = kind.strip_suffix('y').map_or_else(|| format!("{kind}s"), |stem| format!("{stem}ies"));
        let path = format!("/{root}/{version}/namespaces/{}/{plural}?fieldValidation=Strict", self.name);
        self.admin("POST", &path, Some(object)).await;
    }

    pub async fn pods(&self) -> Vec<Value> {
        array(&self.admin("GET", &self.path("pods"), None).await["items"]).to_vec()
    }

    /// `slotwise provision` as the holder of `token`, with this pod template. The caller adds the other flags.
    pub fn provision(&self, db: &Db, token: &str, template: &str) -> Program {
        let cluster = json!({"server": self.cluster.url, "certificate-authority": self.cluster.certificate()});
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": self.name}}],
            "current-context": "test",
        });
        let mut program = db.slotwise(&["provision"]);
        program.0.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        for (flag, content) in [("--kubeconfig", kubeconfig.to_string().as_str()), ("--pod-template", template)] {
            let file = self.cluster.directory.path().join(Uuid::new_v4().to_string());
            fs::write(&file, content).unwrap();
            program = program.args([flag]).args([file]);
        }
        program
    }
}
