//! Says why a job waits, since a wait that says nothing looks like a hang.

use std::{convert::Infallible, time::Duration};

use crate::{Client, JobId, cli::output::note, store::connect::within, views::Reason};

const EXPLAIN_EVERY: Duration = Duration::from_secs(1);
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Says each new reason once. A job that starts without delay causes no remark.
pub(in crate::cli) async fn explain_delays(client: &Client, job: JobId) -> Infallible {
    let mut last_reason = Reason::Running;
    loop {
        tokio::time::sleep(EXPLAIN_EVERY).await;
        let Ok(explanation) = within(TIME_LIMIT, client.explain(job)).await else { continue };
        let (reason, detail) = (explanation.reason, explanation.detail);
        match (&reason, explanation.remedy) {
            (Reason::Pending | Reason::Completed | Reason::Failed | Reason::Cancelled | Reason::Expired, _) => continue,
            _ if reason == last_reason => {}
            (Reason::Running, _) => note(&format!("Job {job} has started: {detail}")),
            (Reason::NoWorker, Some(remedy)) => note(&format!("Waiting for job {job} ({reason}): {detail}; {remedy}")),
            _ => note(&format!("Waiting for job {job} ({reason}): {detail}")),
        }
        last_reason = reason;
    }
}
