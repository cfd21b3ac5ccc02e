//! The loop of rounds: catch up with the feed, run rounds on pools that have changed, and rest.

pub(super) mod pauses;
mod round;
pub(super) mod turns;
mod verdicts;

use std::{mem, time::Duration};

use self::{
    pauses::Pauses,
    round::{Outcome, between},
    turns::COMMITS_PER_PASS,
    verdicts::Verdicts,
};
use super::{mirror::Mirror, replica::Replica, step_size::StepSize};
use crate::{
    Error, Result,
    ids::ReplicaId,
    placement::Micros,
    store::{link::Link, scheduler::sweeps},
};

/// After another replica's round, this one stands by for so long. Two that plan the same jobs only waste the
/// database's time, and this is also how soon work goes on if that replica has died or frozen.
const STAND_BY: Micros = 400_000;

const ROUNDS: &str = "rounds";

pub(super) struct Rounds<'a> {
    replica: &'a Replica,
    link: Link,
    mirror: Option<Mirror>,
    verdicts: Verdicts,
    settling_step: StepSize,
}

enum Next {
    After(Outcome),
    StandBy(Duration),
}

impl<'a> Rounds<'a> {
    pub(super) fn new(replica: &'a Replica, link: Link) -> Self {
        Self { replica, link, mirror: None, verdicts: Verdicts::new(), settling_step: StepSize::default() }
    }

    /// Ends only with an error that cannot pass.
    pub(super) async fn run(&mut self, mut pauses: Pauses) -> Error {
        loop {
            let next = self.pass().await;
            // A mirror that is loaded anew after each failure is no success.
            if next.as_ref().is_ok_and(|next| !matches!(next, Next::After(Outcome::TryAgain))) {
                self.replica.chores.succeeded(ROUNDS);
            }
            match next {
                Ok(Next::After(Outcome::Committed)) => pauses.after_commit().await,
                Ok(Next::After(Outcome::TryAgain)) => pauses.try_again().await,
                Ok(Next::After(Outcome::NothingToDo)) => pauses.rest(self.time_to_revisit()).await,
                Ok(Next::StandBy(time)) => pauses.stand_by(time).await,
                Err(error) => {
                    self.replica.refusals.keep_only(&[]);
                    if let Err(fatal) = self.replica.recover(ROUNDS, error, &mut self.link).await {
                        return fatal;
                    }
                }
            }
        }
    }

    /// Returns whether anything changed.
    pub(super) async fn run_until_rest(&mut self) -> Result<bool> {
        let mut changed = false;
        loop {
            match self.pass().await? {
                Next::After(Outcome::Committed) => changed = true,
                Next::After(Outcome::TryAgain) => tokio::time::sleep(Duration::from_millis(1)).await,
                Next::After(Outcome::NothingToDo) | Next::StandBy(_) => return Ok(changed),
            }
        }
    }

    pub(super) async fn record_verdicts(&mut self) -> Result<()> {
        if let Some(mirror) = &mut self.mirror {
            while self.verdicts.record(&mut self.link, mirror).await? {}
        }
        Ok(())
    }

    async fn pass(&mut self) -> Result<Next> {
        // Put back only on success.
        let mut mirror = match self.mirror.take() {
            Some(mirror) => mirror,
            None => Mirror::load(&mut self.link).await?,
        };
        if !mirror.catch_up(&mut self.link, self.replica).await? {
            return Ok(Next::After(Outcome::TryAgain));
        }
        let next = self.act_on(&mut mirror).await?;
        self.mirror = Some(mirror);
        Ok(next)
    }

    async fn act_on(&mut self, mirror: &mut Mirror) -> Result<Next> {
        if !mirror.knows_every_class() {
            return Ok(Next::After(Outcome::TryAgain));
        }
        let mut outcome = self.settle_dependencies(mirror).await?;
        let stand_by = self.time_to_stand_by(mirror);
        let mut unplanned = Vec::new();
        if stand_by.is_none() {
            for line in turns::lines(&mirror.pools, mirror.position.now) {
                let mut commits = 0;
                for pool in line {
                    let of_pool = match commits {
                        COMMITS_PER_PASS => Outcome::TryAgain,
                        _ => round::run(&mut self.link, self.replica, mirror, &pool).await?,
                    };
                    commits += usize::from(of_pool == Outcome::Committed);
                    outcome = outcome.max(of_pool);
                    unplanned.extend((of_pool == Outcome::TryAgain).then_some(pool));
                }
            }
        }
        self.replica.refusals.keep_only(&unplanned);

        if !self.replica.stores_verdicts() {
            self.verdicts = Verdicts::new();
        } else if self.verdicts.are_due() {
            self.verdicts.record(&mut self.link, mirror).await?;
        }
        Ok(stand_by.map_or(Next::After(outcome), Next::StandBy))
    }

    async fn settle_dependencies(&mut self, mirror: &mut Mirror) -> Result<Outcome> {
        let parents = mem::take(&mut mirror.unsettled_parents);
        if parents.is_empty() {
            return Ok(Outcome::NothingToDo);
        }
        let settled = match sweeps::settle_dependencies(&mut self.link, &parents, self.settling_step.divisor()).await {
            Err(error) if self.settling_step.shrink_after(&error) => {
                mirror.unsettled_parents = parents;
                return Ok(Outcome::TryAgain);
            }
            settled => settled?,
        };
        self.settling_step.note_success();
        mirror.unsettled_parents = settled.left_over;
        Ok(if settled.changed { Outcome::Committed } else { Outcome::NothingToDo })
    }

    fn time_to_stand_by(&self, mirror: &Mirror) -> Option<Duration> {
        let (at, by) = mirror.latest_round?;
        let defers = by != self.replica.id && ![by, self.replica.id].contains(&ReplicaId::SINGLE_PASS);
        let now = mirror.position.now;
        (defers && (at..at + STAND_BY).contains(&now)).then(|| between(now, at + STAND_BY))
    }

    fn time_to_revisit(&self) -> Option<Duration> {
        let mirror = self.mirror.as_ref()?;
        let earliest = mirror.pools.0.values().filter_map(|pool| pool.revisit_at).min()?;
        Some(between(mirror.position.now, earliest))
    }
}
