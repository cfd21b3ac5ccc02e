//! Verdicts on a job that a pause or a limit holds back.

use serde_json::json;

use super::{
    sharing::{self, WaitingJob},
    words::{count, verdict},
};
use crate::placement::{Obstacle, Reason, SECOND, Verdict, backlog::ShapeState, rules::Limit, running::Running};

pub fn at_limit(limit: Limit, job: WaitingJob<'_>, state: &ShapeState, running: &Running) -> Verdict {
    let (queue, key) = (&job.terms.queue, job.terms.concurrency_key.as_deref().unwrap_or_default());
    let (reason, detail) = match limit {
        Limit::Quota(quota) => return sharing::over_quota(quota, job, running),
        Limit::Paused => (Reason::Paused, format!("queue {queue} is paused")),
        Limit::Key { most } => (
            Reason::ConcurrencyLimit,
            format!("concurrency key {key} is at its limit of {}", count(most, "running job")),
        ),
        Limit::Queue { most } => {
            (Reason::ConcurrencyLimit, format!("queue {queue} is at its limit of {}", count(most, "running job")))
        }
        Limit::Rate { most, .. } => {
            let seconds = state.queue.rate_period as f64 / SECOND as f64;
            (Reason::RateLimit, format!("queue {queue} is at its rate limit of {} in {seconds} s", count(most, "job")))
        }
    };
    verdict(reason, detail, json!({}))
        .because_of(matches!(limit, Limit::Key { .. }).then_some(Obstacle::ConcurrencyKey))
}
