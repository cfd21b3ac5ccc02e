//! Writes the logs and the progress of running attempts.

use crate::{AssignmentId, Result, WorkerId, store::link::Link};

pub(crate) struct Write {
    pub assignment: AssignmentId,
    pub content: Content,
}

pub(crate) enum Content {
    /// Text that follows the log's last after a gap of `dropped` bytes. It is stored once for each `seq`.
    Log { seq: i64, dropped: u64, text: String },
    /// As JSON.
    Progress(String),
}

impl Content {
    pub(crate) fn text(&self) -> &str {
        let (Self::Log { text, .. } | Self::Progress(text)) = self;
        text
    }

    fn seq_and_dropped(&self) -> (Option<i64>, i64) {
        match *self {
            Self::Log { seq, dropped, .. } => (Some(seq), dropped.cast_signed()),
            Self::Progress(_) => (None, 0),
        }
    }
}

/// Stores all in one transaction, and returns those of the assignments that the worker does not hold.
pub(crate) async fn write(link: &mut Link, worker: WorkerId, writes: &[Write]) -> Result<Vec<AssignmentId>> {
    let assignments: Vec<_> = writes.iter().map(|write| write.assignment).collect();
    let texts: Vec<_> = writes.iter().map(|write| write.content.text()).collect();
    let (seqs, dropped): (Vec<_>, Vec<_>) = writes.iter().map(|write| write.content.seq_and_dropped()).unzip();
    let query = query!("worker/write_records").bind(worker).bind(assignments).bind(texts).bind(seqs).bind(dropped);
    Ok(link.fetch(query).await?.into_iter().map(|(refused,)| refused).collect())
}

/// The `log_limit` of each assignment's queue, in order.
pub(crate) async fn log_limits(link: &mut Link, worker: WorkerId, assignments: &[AssignmentId]) -> Result<Vec<usize>> {
    let limits: Vec<(i64,)> = link.fetch(query!("worker/log_limits").bind(worker).bind(assignments)).await?;
    Ok(limits.into_iter().map(|(limit,)| usize::try_from(limit).unwrap_or(usize::MAX)).collect())
}
