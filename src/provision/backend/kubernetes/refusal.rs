//! Which of the API server's errors may pass.

use crate::provision::Failure;

pub(super) fn judge(action: &str, error: &kube::Error) -> Failure {
    let kube::Error::Api(status) = error else {
        let causes = anyhow::Chain::new(error);
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        return Failure::transient(format_args!("cannot reach the Kubernetes API server to {action}: {cause}"));
    };
    let cause = format!("Kubernetes refused to {action} ({}): {}", status.code, status.message);
    let remedy = match status.code {
        // A quota that is used up, or not yet counted, is answered as if it were a missing right.
        403 if status.message.contains("exceeded quota") || status.message.contains("status unknown for quota") => {
            return Failure::transient(cause);
        }
        400 | 422 => "correct the pod template",
        401 => "check the credentials",
        403 if status.message.contains("cannot ") => "allow create, list and delete on pods in the namespace",
        403 => "correct the pod template, or the namespace's policy",
        404 => "check the namespace",
        _ => return Failure::transient(cause),
    };
    Failure::permanent(format_args!("{cause}; {remedy}"))
}
