//! Has the database size a worker's extra slots.

use std::time::Duration;

use crate::{Result, WorkerId, store::link::Link};

/// How a worker's jobs have gone since it last said.
#[derive(Default)]
pub(crate) struct Pace {
    pub finished: u32,
    /// How long those ran, together.
    pub busy: Duration,
    /// Of the jobs that are in extra slots now, if there are any.
    pub longest_wait: Option<Duration>,
}

pub(crate) struct Adjustment {
    pub slots: i32,
    pub hand_back: bool,
    pub next_in: Duration,
}

pub(crate) async fn adjust(link: &mut Link, worker: WorkerId, period: Duration, pace: &Pace) -> Result<Adjustment> {
    let query = query!("worker/adjust_prefetch")
        .bind(worker)
        .bind(period.as_secs_f64())
        .bind(i32::try_from(pace.finished).unwrap_or(i32::MAX))
        .bind(pace.busy.as_secs_f64())
        .bind(pace.longest_wait.unwrap_or_default().as_secs_f64());
    let (slots, hand_back, seconds): (_, _, f64) = link.fetch_one(query).await?;
    Ok(Adjustment { slots, hand_back, next_in: Duration::from_secs_f64(seconds.clamp(0.01, 3600.0)) })
}
