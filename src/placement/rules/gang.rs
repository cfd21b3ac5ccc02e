//! Which workers take the members of one job. A job that is no gang is a gang of one.

use crate::placement::fleet::{Ranking, WorkerKey, WorkerStateManager};

/// What decides between the workers that have room.
pub struct Choice<'a> {
    pub home: Option<WorkerKey>,
    /// The name of the worker that the queue used last.
    pub previous: Option<&'a str>,
    pub rng: &'a mut fastrand::Rng,
}

/// Lists the worker of each member in `seats`: they fill the home, then the best worker, then the next.
///
/// The ranking must have room for all, and the caller must then place them, which puts the ranking right again.
pub fn seat<'a>(
    mut choice: Choice<'a>,
    ranking: &mut Ranking,
    fleet: &'a WorkerStateManager,
    seats: &mut Vec<WorkerKey>,
) {
    seats.clear();
    let mut unseated = ranking.members();
    while let Some(worker) = choice.home.take().or_else(|| ranking.best(choice.previous, choice.rng, fleet)) {
        let members = if unseated == 1 { 1 } else { ranking.seats_on(worker, fleet).min(unseated) };
        seats.extend(std::iter::repeat_n(worker, members as usize));
        unseated -= members;
        if unseated == 0 {
            return;
        }
        ranking.set_aside(worker, fleet);
        choice.previous = Some(&fleet[worker].name);
    }
}
