//! Stands in for a node: it runs each pod's arguments as a local process, and ends it when the pod is deleted.

use std::collections::BTreeMap;

use super::{array, cluster::Namespace, text};
use crate::support::{Db, Process, Signal, json};

pub struct Kubelet<'a> {
    namespace: &'a Namespace,
    db: &'a Db,
    running: BTreeMap<String, Process>,
}

impl<'a> Kubelet<'a> {
    pub fn new(namespace: &'a Namespace, db: &'a Db) -> Self {
        Self { namespace, db, running: BTreeMap::new() }
    }

    /// Acts on each pod once, and says how many there were.
    pub async fn sync(&mut self) -> usize {
        let pods = self.namespace.pods().await;
        for pod in &pods {
            let name = text(&pod["metadata"]["name"]);
            let path = self.namespace.path(&format!("pods/{name}"));
            if pod["spec"]["nodeName"].is_null() {
                let binding = json!({"metadata": {"name": name}, "target": {"kind": "Node", "name": "node"}});
                self.namespace.admin("POST", &format!("{path}/binding"), Some(&binding)).await;
                let arguments = array(&pod["spec"]["containers"][0]["args"]).iter();
                let worker = self.db.slotwise(&[]).args(arguments.map(|argument| text(argument).replace("$$", "$")));
                self.running.insert(name.to_owned(), worker.spawn());
            } else if !pod["metadata"]["deletionTimestamp"].is_null() {
                assert!(self.running.remove(name).unwrap().stop(Signal::SIGTERM).await.status.success());
                self.namespace.admin("DELETE", &format!("{path}?gracePeriodSeconds=0"), None).await;
            }
        }
        pods.len()
    }
}
