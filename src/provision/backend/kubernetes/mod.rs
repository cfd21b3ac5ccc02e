//! Workers as pods. It creates, lists and deletes pods in one namespace, and needs no other right.

mod refusal;
mod status;
mod template;

use std::time::Duration;

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, Config,
    api::{DeleteParams, ListParams, PostParams},
    core::Request,
};

pub(crate) use self::template::{PodTemplate, Worker};
use self::{refusal::judge, template::FLEET_LABEL};
use crate::provision::{Failure, Instance, Provisioner, Reach, Stop};

const ANSWER_WITHIN: Duration = Duration::from_secs(20);

pub(crate) struct Kubernetes {
    client: Client,
    pods: Api<Pod>,
    template: PodTemplate,
}

impl Kubernetes {
    /// Has the server check a pod, so that a fleet at zero does not hide a mistake until its first job.
    pub(crate) async fn connect(mut config: Config, template: PodTemplate) -> Result<Self, Failure> {
        config.read_timeout = Some(ANSWER_WITHIN);
        config.default_retry = false;
        let client = Client::try_from(config).map_err(|error| judge("connect", &error))?;
        let pods = Api::namespaced(client.clone(), template.namespace().unwrap_or(client.default_namespace()));
        let kubernetes = Self { client, pods, template };
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        let Err(error) = kubernetes.create("check", "slotwise-check", &dry_run).await else { return Ok(kubernetes) };
        match judge("create a pod", &error) {
            failure if !failure.is_permanent && matches!(error, kube::Error::Api(_)) => Ok(kubernetes),
            failure => Err(failure),
        }
    }

    /// Sent as plain JSON and checked strictly: a typed pod would lose a misspelt or newer field in silence.
    async fn create(&self, fleet: &str, name: &str, parameters: &PostParams) -> kube::Result<()> {
        let pod = self.template.pod(fleet, name).to_string().into_bytes();
        let request = Request::new(self.pods.resource_url()).create(parameters, pod);
        let mut request = request.map_err(kube::Error::BuildRequest)?;
        let strict = format!("{}&fieldValidation=Strict", request.uri());
        *request.uri_mut() = strict.parse().expect("a URI stays valid with one more parameter");
        self.client.request_text(request).await.map(drop)
    }
}

#[async_trait]
impl Provisioner for Kubernetes {
    fn reach(&self) -> Reach {
        Reach::Fleet
    }

    async fn start(&mut self, fleet: &str, name: &str) -> Result<(), Failure> {
        self.create(fleet, name, &PostParams::default()).await.map_err(|error| judge("create a pod", &error))
    }

    async fn list(&mut self, fleet: &str) -> Result<Vec<Instance>, Failure> {
        let of_fleet = ListParams::default().labels(&format!("{FLEET_LABEL}={fleet}"));
        let pods = self.pods.list(&of_fleet).await.map_err(|error| judge("list pods", &error))?;
        Ok(pods.iter().filter_map(status::instance).collect())
    }

    async fn stop(&mut self, name: &str, how: Stop) -> Result<(), Failure> {
        let grace_period_seconds = (how == Stop::Forced).then_some(0);
        match self.pods.delete(name, &DeleteParams { grace_period_seconds, ..DeleteParams::default() }).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            deleted => deleted.map(drop).map_err(|error| judge("delete a pod", &error)),
        }
    }
}
