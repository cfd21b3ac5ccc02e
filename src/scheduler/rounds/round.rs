//! One round: plan a pool from the mirror, and commit the plan if the database still agrees.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    Result,
    placement::{Micros, Plan},
    scheduler::{mirror::Mirror, replica::Replica},
    store::{
        link::Link,
        scheduler::commit::{Commit, Refusal, commit},
    },
};

/// Ordered by how soon the next round should follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    NothingToDo,
    /// The database refused the plan, or more must be read first.
    TryAgain,
    Committed,
}

pub(super) async fn run(link: &mut Link, replica: &Replica, mirror: &mut Mirror, pool_name: &str) -> Result<Outcome> {
    let (started, now) = (Instant::now(), mirror.position.now);
    let Some(pool) = mirror.pools.0.get_mut(pool_name) else { return Ok(Outcome::NothingToDo) };
    let plan = pool.change().plan(now, fastrand::u64(..));
    if plan.is_empty() {
        pool.is_planned = !pool.state.wants_reads();
        pool.revisit_at = plan.revisit_at;
        return Ok(if pool.is_planned { Outcome::NothingToDo } else { Outcome::TryAgain });
    }

    match commit(link, pool_name, replica.id, &mirror.position, &plan).await? {
        Commit::AsPlanned { first, at, transaction } => {
            pool.state.apply(&plan, first, at);
            mirror.position.skip(transaction);
            mirror.latest_round = Some((at, replica.id));
        }
        Commit::SeeFeed => mirror.expect_locks = true,
        Commit::Refused(cause) => {
            if cause == Refusal::Impaired {
                mirror.impairments_pace.hurry();
            }
            replica.refusals.note(pool_name, cause, Instant::now());
            return Ok(Outcome::TryAgain);
        }
    }

    pool.turn.taken(&plan, now);
    let took = started.elapsed();
    tracing::debug!(pool = pool_name, assignments = plan.placements.len(), ?took, "committed a round");
    replica.observer.iter().for_each(|observer| observer.round(pool_name, took, &mut waits(&plan, now)));
    Ok(Outcome::Committed)
}

fn waits(plan: &Plan, now: Micros) -> impl Iterator<Item = (&str, Duration)> {
    plan.jobs().map(move |placement| (&*placement.queue, between(placement.ready_at, now)))
}

/// Zero if `until` is not later than `from`.
pub(super) fn between(from: Micros, until: Micros) -> Duration {
    Duration::from_micros(until.saturating_sub(from).try_into().unwrap_or(0))
}
