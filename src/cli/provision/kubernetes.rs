//! The flags of `--backend kubernetes`. They are there in every build, so that one without the back end can say so.

use std::path::PathBuf;

use clap::Args;

#[cfg(feature = "kubernetes")]
use crate::provision::backend::kubernetes::{Kubernetes, PodTemplate, Worker};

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

#[cfg(feature = "kubernetes")]
pub(super) async fn connect(
    flags: &KubernetesFlags,
    fleet_is_named: bool,
    arguments: Vec<String>,
    stop_timeout: std::time::Duration,
) -> anyhow::Result<Kubernetes> {
    use anyhow::{Context as _, anyhow, ensure};
    use kube::config::{Config, KubeConfigOptions, Kubeconfig};

    use crate::cli::text_file::{SMALL, TextFile};

    let path = flags.pod_template.as_ref().context("--backend kubernetes needs --pod-template")?;
    ensure!(fleet_is_named, "--backend kubernetes needs --name, to know its pods after a change of flags");
    let worker = Worker { arguments, secret: (flags.secret.clone(), flags.secret_key.clone()), stop_timeout };
    let TextFile { name, text } = TextFile::read(format!("the pod template {path:?}"), path, SMALL)?;
    let template = PodTemplate::new(&text, worker).with_context(|| format!("cannot use {name}"))?;

    let config = match &flags.kubeconfig {
        Some(path) => {
            let read = async {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default()).await
            };
            read.await.map_err(|error| anyhow!("cannot use the kubeconfig {path:?}: {}", first_line(&error)))?
        }
        None => Config::infer().await.map_err(|error| anyhow!("{}; pass --kubeconfig", first_line(&error)))?,
    };
    Ok(Kubernetes::connect(config, template).await?)
}

/// The rest may quote the file, and with it a token.
#[cfg(feature = "kubernetes")]
fn first_line(error: &dyn std::error::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
