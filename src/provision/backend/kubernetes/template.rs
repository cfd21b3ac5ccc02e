//! The user's pod, made into a worker's.

use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

pub(super) const FLEET_LABEL: &str = "slotwise/fleet";
pub(super) const CONTAINER: &str = "worker";

/// What each pod is to run.
pub(crate) struct Worker {
    /// Those of `slotwise worker`, after its name.
    pub arguments: Vec<String>,
    /// The Secret, and the key in it, that hold the database URL.
    pub secret: (String, String),
    pub stop_timeout: Duration,
}

pub(crate) struct PodTemplate {
    pod: Value,
    container: usize,
    arguments: Vec<String>,
}

impl PodTemplate {
    /// `manifest` is a pod in YAML or JSON.
    pub(crate) fn new(manifest: &str, worker: Worker) -> anyhow::Result<Self> {
        // As Kubernetes reads a file mode, such as `defaultMode: 0400`.
        let options = serde_saphyr::options! { legacy_octal_numbers: true };
        let mut pod: Value = serde_saphyr::from_str_with_options(manifest, options)
            .map_err(|error| anyhow!("{}", error.without_snippet()))?;
        // Once this has passed, all that is indexed below has the right type.
        let typed: Pod = serde_path_to_error::deserialize(&pod).context("it is not a Pod")?;
        let containers = typed.spec.map(|spec| spec.containers).unwrap_or_default();
        let container = containers.iter().position(|container| container.name == CONTAINER);
        let container =
            container.with_context(|| format!("it has no container named {CONTAINER} in spec.containers"))?;
        ensure!(containers[container].args.is_none(), "the {CONTAINER} container has args; give them after -- instead");

        let spec = &mut pod["spec"];
        // A restart would hide a crash from the back-off.
        spec["restartPolicy"] = json!("Never");
        let needed = worker.stop_timeout.as_secs();
        if let Some(given) = spec["terminationGracePeriodSeconds"].as_u64().filter(|given| *given < needed) {
            tracing::warn!(
                "the template's terminationGracePeriodSeconds is {given}, but --grace-period and --kill-after need \
                 {needed}; a pod may be killed before it has handed back its jobs"
            );
        }
        unless_set(&mut spec["terminationGracePeriodSeconds"], json!(needed));
        unless_set(&mut spec["automountServiceAccountToken"], json!(false));

        let own = &mut spec["containers"][container];
        unless_set(&mut own["command"], json!(["slotwise"]));
        unless_set(&mut own["terminationMessagePolicy"], json!("FallbackToLogsOnError"));
        let (name, key) = worker.secret;
        let mut variables = own["env"].as_array().cloned().unwrap_or_default();
        variables.retain(|variable| variable["name"] != "DATABASE_URL");
        variables.push(json!({"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}));
        own["env"] = variables.into();
        Ok(Self { pod, container, arguments: escaped(worker.arguments) })
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        self.pod["metadata"]["namespace"].as_str()
    }

    pub(super) fn pod(&self, fleet: &str, name: &str) -> Value {
        let mut pod = self.pod.clone();
        pod["metadata"]["name"] = name.into();
        pod["metadata"]["labels"][FLEET_LABEL] = fleet.into();
        let arguments = ["worker".to_owned(), format!("--name={name}")].into_iter().chain(self.arguments.clone());
        pod["spec"]["containers"][self.container]["args"] = arguments.collect();
        pod
    }
}

fn unless_set(field: &mut Value, value: Value) {
    if field.is_null() {
        *field = value;
    }
}

/// Kubernetes expands `$(NAME)` in arguments, and reads `$$` as `$`. Only the address should differ from pod to pod.
fn escaped(mut arguments: Vec<String>) -> Vec<String> {
    let mut in_command = false;
    for argument in &mut arguments {
        in_command |= argument == "--";
        if in_command || !argument.starts_with("--address=") {
            *argument = argument.replace('$', "$$");
        }
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(spec: &str) -> anyhow::Result<PodTemplate> {
        let worker = Worker { arguments: Vec::new(), secret: Default::default(), stop_timeout: Duration::ZERO };
        PodTemplate::new(&format!("apiVersion: v1\nkind: Pod\nspec: {spec}"), worker)
    }

    #[test]
    fn a_file_mode_is_octal() {
        let spec = "{containers: [{name: worker}], volumes: [{name: keys, secret: {defaultMode: 0400}}]}";
        assert_eq!(template(spec).unwrap().pod["spec"]["volumes"][0]["secret"]["defaultMode"], 0o400);
    }

    #[test]
    fn a_value_of_the_wrong_type_is_named_by_its_field() {
        let error = template("{containers: [{name: worker, env: [{name: A, value: 1}]}]}").err().unwrap();
        assert!(format!("{error:#}").contains("spec.containers[0].env[0].value"), "{error:#}");
    }
}
