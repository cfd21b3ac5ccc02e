//! What a pod's status says about its worker.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod, PodStatus};

use super::template::CONTAINER;
use crate::provision::{Failure, Instance};

/// A pull that fails is not here: the registry may be down, or the image still on its way.
const NEVER_STARTS: [&str; 4] = ["InvalidImageName", "ErrImageNeverPull", "StartError", "ContainerCannotRun"];

/// A mistake in the flags, and a shell's codes for a program that it cannot run or find.
const HOPELESS_EXIT_CODES: [i32; 3] = [2, 126, 127];

/// `None` for a pod that was deleted by force, and that only a finalizer keeps.
pub(super) fn instance(pod: &Pod) -> Option<Instance> {
    let name = pod.metadata.name.as_deref().filter(|_| pod.metadata.deletion_grace_period_seconds != Some(0))?;
    let Some(status) = &pod.status else { return Some(Instance::alive(name)) };
    Some(match (ending(status), holdup(status)) {
        (Some(why), _) => Instance::ended(name, why),
        (None, Some(holdup)) => Instance::held_up(name, holdup),
        (None, None) => Instance::alive(name),
    })
}

/// The worker's container decides, since another container may keep the pod running.
fn ending(status: &PodStatus) -> Option<Failure> {
    for container in status.init_container_statuses.iter().chain(&status.container_statuses).flatten() {
        let Some(state) = &container.state else { continue };
        if let Some(waiting) = state.waiting.as_ref().filter(|waiting| never_starts(&waiting.reason)) {
            return Some(Failure::permanent(sentence(&waiting.reason, &waiting.message)));
        }
        if let Some(terminated) = state.terminated.as_ref().filter(|_| container.name == CONTAINER) {
            return Some(exit(terminated));
        }
    }
    matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"))
        .then(|| Failure::transient(sentence(&status.reason.clone().or(status.phase.clone()), &status.message)))
}

fn exit(terminated: &ContainerStateTerminated) -> Failure {
    let last_line = terminated.message.as_deref().and_then(|log| log.trim().lines().last()).map(str::to_owned);
    let cause = format!("exit code {}, {}", terminated.exit_code, sentence(&terminated.reason, &last_line));
    let lacks_command = last_line.is_some_and(|line| line.starts_with("error: cannot run "));
    if lacks_command || never_starts(&terminated.reason) || HOPELESS_EXIT_CODES.contains(&terminated.exit_code) {
        Failure::permanent(cause)
    } else {
        Failure::transient(cause)
    }
}

fn holdup(status: &PodStatus) -> Option<String> {
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let waiting = containers.find_map(|container| container.state.as_ref()?.waiting.as_ref());
    waiting.map(|waiting| sentence(&waiting.reason, &waiting.message)).or_else(|| {
        let unmet = status.conditions.iter().flatten().find(|condition| condition.status == "False")?;
        Some(sentence(&unmet.reason, &unmet.message))
    })
}

fn never_starts(reason: &Option<String>) -> bool {
    reason.as_deref().is_some_and(|reason| NEVER_STARTS.contains(&reason))
}

fn sentence(reason: &Option<String>, message: &Option<String>) -> String {
    [reason.as_deref(), message.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn of(status: Value) -> Instance {
        instance(&serde_json::from_value(json!({"metadata": {"name": "pod"}, "status": status})).unwrap()).unwrap()
    }

    fn of_container(name: &str, state: Value) -> Instance {
        of(json!({"containerStatuses": [{"name": name, "state": state}]}))
    }

    #[test]
    fn a_missing_program_is_permanent_and_a_crash_is_not() {
        for (terminated, is_permanent) in [
            (json!({"exitCode": 128, "reason": "StartError"}), true),
            (json!({"exitCode": 1, "message": "error: cannot run \"x\"; give a path\n"}), true),
            (json!({"exitCode": 2}), true),
            (json!({"exitCode": 1, "message": "error: cannot reach the database"}), false),
            (json!({"exitCode": 137, "reason": "OOMKilled"}), false),
        ] {
            let ending = of_container(CONTAINER, json!({"terminated": terminated})).ending;
            assert_eq!(ending.unwrap().is_permanent, is_permanent, "{terminated}");
        }
    }

    #[test]
    fn a_pod_ends_with_its_worker_or_its_eviction_but_not_with_another_container() {
        assert_eq!(of_container("proxy", json!({"terminated": {"exitCode": 2}})), Instance::alive("pod"));
        let evicted = of(json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory"}));
        assert_eq!(evicted, Instance::ended("pod", Failure::transient("Evicted: low on memory")));
    }

    #[test]
    fn a_pod_that_waits_says_why() {
        let pulling = of_container(CONTAINER, json!({"waiting": {"reason": "ImagePullBackOff"}}));
        assert_eq!(pulling, Instance::held_up("pod", "ImagePullBackOff"));
        let unplaced =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no gpu"});
        assert_eq!(of(json!({"conditions": [unplaced]})), Instance::held_up("pod", "Unschedulable: no gpu"));
    }
}
