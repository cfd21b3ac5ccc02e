//! The flags of `--backend kubernetes`. They are there in every build, so that one without the back end can say so.

use std::path::PathBuf;

use clap::Args;

use super::{Context, Provision};

#[derive(Args)]
pub(super) struct KubernetesFlags {
    /// A Pod in YAML or JSON, with a container named worker whose image has slotwise and the command
    #[arg(long, value_name = "FILE")]
    pub pod_template: Option<PathBuf>,

    /// The Secret from which workers get the database URL
    #[arg(long, value_name = "NAME", default_value = "slotwise")]
    secret: String,

    /// The URL's key in that Secret
    #[arg(long, value_name = "KEY", default_value = "worker-url")]
    secret_key: String,

    /// The cluster, the credentials and the usual namespace [default: as kubectl, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

#[cfg(not(feature = "kubernetes"))]
pub(super) async fn run(_: &Provision, _: &Context) -> anyhow::Result<()> {
    anyhow::bail!("this slotwise was built without Kubernetes; build it with `--features kubernetes`")
}

#[cfg(feature = "kubernetes")]
pub(super) async fn run(provision: &Provision, context: &Context) -> anyhow::Result<()> {
    use std::{fs, time::Duration};

    use anyhow::{Context as _, anyhow, ensure};
    use kube::config::{Config, KubeConfigOptions, Kubeconfig};

    use crate::provision::backend::kubernetes::{Kubernetes, PodTemplate, Worker};

    let flags = &provision.kubernetes;
    let path = flags.pod_template.as_ref().context("--backend kubernetes needs --pod-template")?;
    ensure!(provision.name.is_some(), "--backend kubernetes needs --name, to know its pods after a change of flags");
    let worker = Worker {
        arguments: provision.worker_arguments()?,
        secret: (flags.secret.clone(), flags.secret_key.clone()),
        stop_timeout: provision.stop_timeout(),
    };
    let manifest = fs::read_to_string(path).with_context(|| format!("cannot read the pod template {path:?}"))?;
    let template =
        PodTemplate::new(&manifest, worker).with_context(|| format!("cannot use the pod template {path:?}"))?;

    let config = match &flags.kubeconfig {
        Some(path) => {
            let read = async {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default()).await
            };
            read.await.map_err(|error| anyhow!("cannot use the kubeconfig {path:?}: {}", first_line(&error)))?
        }
        None => Config::infer().await.map_err(|error| anyhow!("{}; pass --kubeconfig", first_line(&error)))?,
    };
    let reconciler = provision.reconciler(context, Kubernetes::connect(config, template).await?).await?;
    // Each look lists the fleet's pods, and a pod may wait for a new node and a large image.
    provision.keep_fleet(reconciler.poll_interval(Duration::from_secs(2)), Duration::from_secs(600)).await
}

/// The rest may quote the file, and with it a token.
#[cfg(feature = "kubernetes")]
fn first_line(error: &dyn std::error::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
