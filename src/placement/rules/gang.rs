//! Which workers take the members of one job. A job that is no gang is a gang of one.

use crate::placement::{
    Map,
    fleet::{Ranking, WorkerKey, WorkerSet, WorkerStateManager, racks},
};

/// What decides between the workers that have room.
pub struct Choice<'a> {
    /// The homes that the job goes to the best of, if it goes home.
    pub homes: &'a [WorkerKey],
    /// The worker that the job last failed on. Any other that scores as well comes first.
    pub failed_on: Option<WorkerKey>,
    /// The name of the worker that the queue used last.
    pub previous: Option<&'a str>,
    pub rng: &'a mut fastrand::Rng,
}

/// Lists the worker of each member in `seats`: they fill the home, then the best worker, then the next in its rack.
///
/// A rack must have room for all, and the caller must then place them, which puts the ranking right again.
pub fn seat<'a>(
    mut choice: Choice<'a>,
    ranking: &mut Ranking,
    fleet: &'a WorkerStateManager,
    seats: &mut Vec<WorkerKey>,
) {
    seats.clear();
    let mut next = match choice.homes {
        [] if ranking.shape().gang_within.is_some() => choice.best_in_rack_with_room(ranking, fleet),
        [] => choice.best(ranking, fleet),
        &[home] => Some(home),
        homes => choice.best(&mut ranking.among(&WorkerSet::from_iter(homes), fleet), fleet),
    };
    let rack = next.and_then(|first| racks::around(first, ranking.shape(), fleet));
    let ranking = match rack {
        Some(rack) => &mut ranking.among(rack, fleet),
        None => ranking,
    };
    let mut unseated = ranking.members();
    while let Some(worker) = next {
        let members = if unseated == 1 { 1 } else { ranking.seats_on(worker, fleet).min(unseated) };
        seats.extend(std::iter::repeat_n(worker, members as usize));
        unseated -= members;
        if unseated == 0 {
            return;
        }
        ranking.set_aside(worker, fleet);
        choice.previous = Some(&fleet[worker].name);
        next = choice.best(ranking, fleet);
    }
}

impl Choice<'_> {
    fn best(&mut self, ranking: &mut Ranking, fleet: &WorkerStateManager) -> Option<WorkerKey> {
        let best = ranking.best(self.previous, self.rng, fleet)?;
        if Some(best) != self.failed_on {
            return Some(best);
        }
        let other = self.best_that(|_, worker| worker != best, ranking, fleet);
        Some(if_as_good(other, best, ranking, fleet))
    }

    /// A retry prefers a rack that has room without the worker that it failed on.
    fn best_in_rack_with_room(&mut self, ranking: &mut Ranking, fleet: &WorkerStateManager) -> Option<WorkerKey> {
        let best = self.best_that(has_room_around(None, fleet), ranking, fleet)?;
        let mut does_without = has_room_around(self.failed_on, fleet);
        if self.failed_on.is_none() || does_without(ranking, best) {
            return Some(best);
        }
        let other = self.best_that(does_without, ranking, fleet);
        Some(if_as_good(other, best, ranking, fleet))
    }

    fn best_that(
        &mut self,
        mut suits: impl FnMut(&Ranking, WorkerKey) -> bool,
        ranking: &mut Ranking,
        fleet: &WorkerStateManager,
    ) -> Option<WorkerKey> {
        let mut unsuited = Vec::new();
        let found = loop {
            match ranking.best(self.previous, self.rng, fleet) {
                Some(worker) if !suits(ranking, worker) => {
                    ranking.set_aside(worker, fleet);
                    unsuited.push(worker);
                }
                found => break found,
            }
        };
        unsuited.into_iter().for_each(|worker| ranking.restore(worker, fleet));
        found
    }
}

fn if_as_good(other: Option<WorkerKey>, best: WorkerKey, ranking: &Ranking, fleet: &WorkerStateManager) -> WorkerKey {
    other.filter(|&other| ranking.merit(other, fleet) == ranking.merit(best, fleet)).unwrap_or(best)
}

/// Tells whether a worker is in a rack with room for a whole job, if one worker is left out.
fn has_room_around(left_out: Option<WorkerKey>, fleet: &WorkerStateManager) -> impl FnMut(&Ranking, WorkerKey) -> bool {
    let mut known = Map::default();
    move |ranking, worker| {
        let (shape, counts) =
            (ranking.shape(), |key: &WorkerKey| Some(*key) != left_out && ranking.workers().contains(*key));
        let has_room = || {
            let rack = racks::around(worker, shape, fleet).into_iter().flatten();
            racks::can_seat(shape, rack.filter(counts).map(|key| ranking.seats_on(key, fleet)))
        };
        counts(&worker) && *known.entry(shape.rack_of(&fleet[worker].spec.labels)).or_insert_with(has_room)
    }
}
