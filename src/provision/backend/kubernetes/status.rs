//! What a pod's status says about its worker.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStateWaiting, Pod, PodStatus};

use super::template::CONTAINER;
use crate::provision::{Failure, Instance};

/// The one reason to wait that no other node or later time can mend.
const BAD_IMAGE_NAME: &str = "InvalidImageName";

/// These end a pod's start, but may be the fault of its node: a driver that is not ready, a mount, a missing image.
const FAILED_STARTS: [&str; 4] = ["StartError", "ContainerCannotRun", "RunContainerError", "ErrImageNeverPull"];

/// The worker's exit code for a mistake in its flags.
const BAD_FLAGS: i32 = 2;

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
        if let Some(ContainerStateWaiting { reason, message }) = &state.waiting {
            match reason.as_deref() {
                Some(BAD_IMAGE_NAME) => return Some(Failure::permanent(sentence(reason, message))),
                Some(why) if FAILED_STARTS.contains(&why) => {
                    return Some(Failure::transient(sentence(reason, message)));
                }
                _ => {}
            }
        }
        if let Some(terminated) = state.terminated.as_ref().filter(|_| container.name == CONTAINER) {
            return Some(exit(terminated));
        }
    }
    matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")).then(|| {
        let own = status.reason.is_some().then(|| sentence(&status.reason, &status.message));
        let why = own.or_else(|| failed_preparation(status));
        Failure::transient(why.unwrap_or_else(|| sentence(&status.phase, &status.message)))
    })
}

fn failed_preparation(status: &PodStatus) -> Option<String> {
    status.init_container_statuses.iter().flatten().find_map(|container| {
        let terminated = container.state.as_ref()?.terminated.as_ref().filter(|ended| ended.exit_code != 0)?;
        Some(format!("init container {}: {}", container.name, exit(terminated)))
    })
}

fn exit(terminated: &ContainerStateTerminated) -> Failure {
    let last_line = terminated.message.as_deref().and_then(|log| log.trim().lines().last()).map(str::to_owned);
    let cause = format!("exit code {}, {}", terminated.exit_code, sentence(&terminated.reason, &last_line));
    let lacks_command = last_line.is_some_and(|line| line.starts_with("error: cannot run "));
    let has_started = terminated.reason.as_deref().is_none_or(|reason| !FAILED_STARTS.contains(&reason));
    if has_started && (lacks_command || terminated.exit_code == BAD_FLAGS) {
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
    fn only_what_the_worker_itself_refuses_is_permanent() {
        for (terminated, is_permanent) in [
            (json!({"exitCode": 128, "reason": "StartError"}), false),
            (json!({"exitCode": 2, "reason": "ContainerCannotRun"}), false),
            (json!({"exitCode": 127, "message": "error while loading shared libraries: libcuda.so.1"}), false),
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
    fn a_failed_start_of_any_container_says_why() {
        let absent =
            of_container(CONTAINER, json!({"waiting": {"reason": "ErrImageNeverPull", "message": "not here"}}));
        assert_eq!(absent, Instance::ended("pod", Failure::transient("ErrImageNeverPull: not here")));
        let state = json!({"terminated": {"exitCode": 128, "reason": "StartError", "message": "no mount"}});
        let unprepared = of(json!({"phase": "Failed", "initContainerStatuses": [{"name": "fetch", "state": state}]}));
        let why = Failure::transient("init container fetch: exit code 128, StartError: no mount");
        assert_eq!(unprepared, Instance::ended("pod", why));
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
