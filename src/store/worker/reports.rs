//! Ends assignments.

use std::time::Duration;

use sqlx::PgConnection;

use crate::{
    AssignmentId, Result, WorkerId,
    store::{
        link::Link,
        statement::{Statements, only},
    },
};

/// The SQL function that a report calls, with the arguments that a whole list shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReportKind {
    Complete,
    Fail { retry: bool },
    Release { delay: Duration, backpressure: bool },
}

/// Sends a list of reports, and counts those accepted. `texts` are its results as JSON, or its errors.
pub(crate) async fn report(
    link: &mut Link,
    worker: WorkerId,
    kind: ReportKind,
    assignments: &[AssignmentId],
    texts: Option<Vec<Option<&str>>>,
    exit_statuses: Option<Vec<Option<i32>>>,
) -> Result<i64> {
    let query = match kind {
        ReportKind::Complete => query!("worker/complete_many").bind(worker).bind(assignments).bind(texts),
        ReportKind::Fail { retry } => query!("worker/fail_many").bind(worker).bind(assignments).bind(texts).bind(retry),
        ReportKind::Release { delay, backpressure } => {
            query!("worker/release_many").bind(worker).bind(assignments).bind(delay.as_secs_f64()).bind(backpressure)
        }
    };
    link.fetch_one(query.bind(exit_statuses)).await.map(|(accepted,)| accepted)
}

/// Completes one assignment in the connection's transaction, and says whether that was accepted.
pub(crate) async fn complete(
    connection: &mut PgConnection,
    statements: Statements,
    worker: WorkerId,
    assignment: AssignmentId,
    result: Option<String>,
) -> Result<bool> {
    let query = query!("worker/complete").bind(worker).bind(assignment).bind(result);
    only(statements.fetch(connection, query).await?).map(|(accepted,)| accepted)
}
