//! The reference planner's daemons. Each round looks at every daemon on every worker.

use std::cmp::Reverse;

use super::{Reference, Round, daemon_room::Fit};
use crate::placement::{
    tests::{harness::database::Database, invariants::daemons::belongs},
    *,
};

/// What one worker has of one daemon.
#[derive(Clone)]
struct Place {
    worker: WorkerSpec,
    run: Option<DaemonRun>,
    held: Option<Holding>,
    belongs: bool,
    is_outdated: bool,
    is_running: bool,
    is_leaving: bool,
    is_up: bool,
    /// It is up and has settled, or has finished well.
    is_sound: bool,
    is_final: bool,
    /// If it has ended by itself and will run again.
    restarts_at: Option<Micros>,
}

impl Place {
    fn is_open(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.assignment.is_some())
    }

    fn is_vacant(&self) -> bool {
        !self.is_open() && !self.is_final && self.restarts_at.is_none()
    }

    fn is_old(&self) -> bool {
        self.is_outdated || !self.belongs
    }

    fn is_on_trial(&self) -> bool {
        !self.is_old() && !self.is_sound
    }

    fn must_move(&self) -> bool {
        self.worker.condition == Condition::Draining || !(self.belongs || self.is_outdated)
    }

    fn stop(&mut self, plan: &mut Plan) {
        let assignment = self.held.as_ref().unwrap().assignment;
        plan.stops.push(Stop { worker: self.worker.id, assignment, preempted_by: None });
        (self.is_running, self.is_up, self.is_sound, self.is_leaving) = (false, false, false, true);
    }
}

/// The starts and stops of daemons, which a round decides before all else.
pub fn plan(database: &Database, seed: u64) -> Plan {
    let mut memory = Reference::default();
    for note in database.memory().notes {
        if let Note::Cursor { queue, worker: Some(worker) } = note {
            memory.cursors.insert(queue.to_string(), worker.to_string());
        }
    }
    let (mut round, mut plan) = (Round::new(&mut memory, database, seed), Plan::default());
    for queue in round.database.settings.queues.values_mut().filter(|it| it.strategy == Strategy::LeastFragmenting) {
        queue.strategy = Strategy::BestFit;
    }
    stop_unwanted(database, &mut plan);
    let mut daemons = Vec::from_iter(database.settings.daemons.iter().map(|it| (it, places(it, database))));
    daemons.sort_by_key(|(daemon, places)| {
        let ends = places.iter().filter(|it| !it.is_running).filter_map(|it| it.run.as_ref());
        let last_end = ends.map(|run| run.ended_at.unwrap_or(Micros::MAX)).max();
        (daemon.replicas.map(|_| Reverse(last_end)), daemon.name.clone())
    });
    for (daemon, places) in daemons.iter().filter(|(daemon, _)| daemon.replicas.is_none()) {
        round.start_everywhere(daemon, places, &mut plan);
    }
    for (daemon, places) in daemons {
        match daemon.replicas {
            None => round.roll_out(daemon, places, &mut plan),
            Some(replicas) => round.keep_replicas(daemon, replicas as usize, places, &mut plan),
        }
    }
    plan
}

fn stop_unwanted(database: &Database, plan: &mut Plan) {
    for held in database.holdings.iter().filter(|held| held.daemon.is_some()) {
        let worker = database.spec(held.worker);
        let Some(run) = worker.daemons.iter().find(|run| run.assignment == Some(held.assignment)) else { continue };
        let may_stay = database.settings.daemons.iter().filter(|it| it.name == run.daemon).any(|daemon| {
            let waits = daemon.wait_for_ready && daemon.revision != run.revision;
            daemon.replicas.is_some() || belongs(daemon, &worker) || waits && worker.condition != Condition::Draining
        });
        let is_due = run.stop_at.map_or(!run.stopping && (worker.taken_over || !may_stay), |at| at <= database.now);
        if is_due && worker.condition != Condition::Offline {
            plan.stops.push(Stop { worker: worker.id, assignment: held.assignment, preempted_by: None });
        }
    }
}

fn places(daemon: &Daemon, database: &Database) -> Vec<Place> {
    let place = |worker: &WorkerSpec| {
        let run = worker.daemons.iter().find(|run| run.daemon == daemon.name);
        let has = |test: &dyn Fn(&DaemonRun) -> bool| run.is_some_and(test);
        let is_of_run = |held: &&Holding| held.worker == worker.id && has(&|it| it.assignment == Some(held.assignment));
        let held = database.holdings.iter().find(is_of_run).cloned();
        let is_outdated = has(&|run| run.revision != daemon.revision);
        let is_stopping = has(&|run| run.stopping) || held.as_ref().is_some_and(|held| held.stopping);
        let is_running = held.is_some() && !is_stopping;
        let minds_health = daemon.wait_for_ready || daemon.replicas.is_some();
        let is_up = is_running && has(&|run| run.ready) && !(minds_health && worker.condition == Condition::Unhealthy);
        let has_settled = has(&|run| {
            is_outdated || daemon.wait_for_ready && run.quick_ends == 0 || run.started_at + 3 * SECOND <= database.now
        });
        let end = run.and_then(|run| run.end).filter(|_| !is_outdated);
        let is_final = match (daemon.restart, end) {
            (Restart::Never, Some(RunEnd::Lost | RunEnd::Stopped)) => daemon.replicas.is_none(),
            (Restart::Never, Some(_)) | (Restart::OnFailure, Some(RunEnd::Completed)) => true,
            _ => false,
        };
        let has_failed = end == Some(RunEnd::Failed) || end == Some(RunEnd::Completed) && has(&|run| !run.ready);
        let is_given_up = daemon.restart == Restart::Never && end == Some(RunEnd::Lost);
        let restarts = !is_final && !is_given_up && end.is_some_and(|end| end != RunEnd::Stopped);
        let back_off = |run: &DaemonRun| ((1 << run.quick_ends.min(20)) / 2).min(300) * SECOND;
        Place {
            worker: worker.clone(),
            run: run.cloned(),
            belongs: belongs(daemon, worker),
            is_leaving: !is_running && has(&|run| run.assignment.is_some() && (is_stopping || is_outdated)),
            is_sound: is_up && has_settled || is_final && !has_failed,
            restarts_at: run.filter(|_| restarts).map(|run| run.ended_at.unwrap() + back_off(run)),
            held,
            is_outdated,
            is_running,
            is_up,
            is_final,
        }
    };
    let mut places = Vec::from_iter(database.workers.iter().filter(|worker| worker.holds_name()).map(place));
    places.sort_by(|left, right| left.worker.name.cmp(&right.worker.name));
    places
}

impl Round<'_> {
    fn fit_at(&self, daemon: &Daemon, place: &Place) -> Fit {
        if place.belongs { self.fit(&place.worker, &daemon.shape, place.held.as_ref()) } else { Fit::Never }
    }

    fn keep_at(&mut self, daemon: &Daemon, place: &Place) {
        self.keep(&place.worker, &daemon.shape, place.held.as_ref());
    }

    fn is_due(&self, place: &Place) -> bool {
        place.restarts_at.is_some_and(|time| time <= self.database.now)
    }

    fn start_everywhere(&mut self, daemon: &Daemon, places: &[Place], plan: &mut Plan) {
        for place in places.iter().filter(|it| it.belongs && it.held.is_none() && !it.is_final) {
            let has_had_its_run = daemon.restart == Restart::Never && place.run.is_some() && !place.is_outdated;
            let as_if_ready = WorkerSpec { condition: Condition::Ready, ..place.worker.clone() };
            if has_had_its_run || self.fit(&as_if_ready, &daemon.shape, None) > Fit::OnceJobsEnd {
                continue;
            }
            if (place.is_vacant() || self.is_due(place)) && self.fit_at(daemon, place) == Fit::Now {
                self.start_copy(daemon, &place.worker, plan);
            } else {
                self.keep_at(daemon, place);
            }
        }
    }

    fn roll_out(&mut self, daemon: &Daemon, places: Vec<Place>, plan: &mut Plan) {
        let (mut places, mut strays): (Vec<_>, Vec<_>) = places.into_iter().partition(|place| place.belongs);
        strays.retain(|it| it.held.is_some() && daemon.wait_for_ready && it.worker.condition != Condition::Draining);
        let mut waits = plan.daemon_starts.iter().any(|start| start.daemon == daemon.name)
            || strays.iter().any(|it| !(it.is_running && it.is_outdated));
        for place in places.iter().filter(|it| !(it.is_sound || it.is_outdated && it.is_running)) {
            let fit = self.fit_at(daemon, place);
            if place.is_leaving && place.held.is_some() && fit <= Fit::OnceJobsEnd {
                self.keep_at(daemon, place);
            }
            let is_missed = place.run.as_ref().is_some_and(|run| {
                daemon.wait_for_ready || place.is_outdated || matches!(run.end, Some(RunEnd::Failed | RunEnd::Lost))
            });
            waits |= place.is_open() || place.is_final || fit != Fit::Never && is_missed;
        }
        if waits {
            return;
        }
        if let Some(next) = self.next_to_replace(daemon, &places) {
            self.replace(daemon, &mut places[next], plan);
        } else if !strays.is_empty() && places.iter().any(|it| it.is_sound && !it.is_outdated) {
            strays[0].stop(plan);
        }
    }

    fn next_to_replace(&self, daemon: &Daemon, places: &[Place]) -> Option<usize> {
        let are_all_up = places.iter().all(|it| it.is_up || !it.is_running);
        let may_go = |it: &Place| it.belongs && it.is_outdated && it.is_running && (are_all_up || !it.is_up);
        (0..places.len()).filter(|&at| may_go(&places[at])).min_by_key(|&at| self.fit_at(daemon, &places[at]))
    }

    fn replace(&mut self, daemon: &Daemon, place: &mut Place, plan: &mut Plan) -> bool {
        let fit = self.fit_at(daemon, place);
        if fit <= Fit::OnceJobsEnd {
            self.keep_at(daemon, place);
        }
        if fit == Fit::Now {
            place.stop(plan);
        }
        fit <= Fit::OnceJobsEnd
    }

    fn keep_replicas(&mut self, daemon: &Daemon, replicas: usize, mut places: Vec<Place>, plan: &mut Plan) {
        places.iter_mut().filter(|it| it.is_running && !it.is_up && it.must_move()).for_each(|it| it.stop(plan));
        let counts = |it: &Place| match self.fit_at(daemon, it) {
            _ if it.is_running || it.is_final => it.is_running || it.belongs,
            fit if self.is_due(it) => fit == Fit::Now,
            fit => !it.is_leaving && !it.is_vacant() && fit <= Fit::OnceJobsEnd,
        };
        let (mut copies, others): (Vec<_>, Vec<_>) = places.into_iter().partition(counts);
        let (mut leaving, mut free): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| it.is_leaving);
        free.retain(|it| it.belongs && (it.is_vacant() || self.is_due(it)));

        let count = |copies: &[Place], test: fn(&Place) -> bool| copies.iter().filter(|it| test(it)).count();
        let spares = count(&copies, Place::must_move).max(count(&copies, Place::is_old).min(1));
        let spares = spares.min(replicas.saturating_sub(count(&copies, |it| it.is_sound && !it.is_old())));
        copies.sort_by_key(|it| {
            let standing = if it.is_sound { !it.must_move() } else { it.is_up };
            let (is_heard, score) =
                (it.worker.condition != Condition::Unhealthy, self.merit(&it.worker, &daemon.shape).1);
            Reverse((it.is_sound, standing, !it.is_outdated, it.is_running, is_heard, score))
        });
        let spared = Vec::from_iter(copies.iter().filter(|it| it.is_on_trial()).take(spares).map(|it| it.worker.id));
        while copies.len() - spared.len() > replicas {
            let mut worst = copies.remove(copies.iter().rposition(|it| !spared.contains(&it.worker.id)).unwrap());
            if worst.is_running {
                worst.stop(plan);
                leaving.push(worst);
            }
        }
        [&mut copies, &mut leaving].into_iter().for_each(|it| it.sort_by_key(|it| it.worker.name.clone()));
        for copy in copies.iter().filter(|it| !it.is_running && !it.is_final) {
            if self.is_due(copy) { self.start_copy(daemon, &copy.worker, plan) } else { self.keep_at(daemon, copy) }
        }

        let is_whole = copies.len() >= replicas && count(&copies, Place::is_on_trial) == 0;
        let most = replicas + count(&copies, Place::must_move).max(is_whole.into());
        let lacking = most.saturating_sub(copies.len()).min(replicas.saturating_sub(count(&copies, |it| !it.is_old())));
        let is_stuck = lacking > 0 && !self.find_places(daemon, lacking, &mut copies, free, &leaving, plan);
        let keeps_failing = |it: &Place| it.is_on_trial() && (it.is_final || it.run.as_ref().unwrap().quick_ends > 1);
        if is_stuck || copies.iter().any(keeps_failing) {
            for at in 0..copies.len() {
                let has_other = (0..copies.len()).any(|it| it != at && copies[it].is_up && copies[it].is_sound);
                if copies[at].is_up && copies[at].must_move() && has_other {
                    copies[at].stop(plan);
                }
            }
        }
    }

    fn find_places(
        &mut self,
        daemon: &Daemon,
        lacking: usize,
        copies: &mut [Place],
        mut free: Vec<Place>,
        leaving: &[Place],
        plan: &mut Plan,
    ) -> bool {
        let (mut left, queue) = (lacking, &daemon.shape.queue);
        while left > 0 {
            let with_room = free.iter().filter(|it| self.fit_at(daemon, it) == Fit::Now).map(|it| it.worker.clone());
            let Some(worker) = self.best(&daemon.shape, &Vec::from_iter(with_room), None) else { break };
            self.memory.cursors.insert(queue.clone(), worker.name.clone());
            self.start_copy(daemon, &worker, plan);
            free.retain(|it| it.worker.id != worker.id);
            left -= 1;
        }
        for place in leaving {
            if left > 0 && self.fit_at(daemon, place) <= Fit::OnceJobsEnd {
                self.keep_at(daemon, place);
                left -= 1;
            }
        }
        let is_full = leaving.is_empty() && free.iter().all(|it| self.fit_at(daemon, it) == Fit::Never);
        if left == lacking
            && (is_full || copies.len() >= daemon.replicas.unwrap() as usize)
            && !copies.iter().any(Place::is_on_trial)
            && let Some(next) = self.next_to_replace(daemon, copies)
            && !(copies[next].is_up && copies.iter().any(Place::must_move))
            && !(copies[next].is_up && copies.len() < daemon.copies_before.min(daemon.replicas.unwrap()) as usize)
            && self.replace(daemon, &mut copies[next], plan)
        {
            return true;
        }
        free.retain(|it| self.fit_at(daemon, it) == Fit::OnceJobsEnd);
        free.sort_by_key(|it| Reverse(self.merit(&it.worker, &daemon.shape).1));
        free.iter().take(left).for_each(|place| self.keep_at(daemon, place));
        left < lacking || !free.is_empty()
    }
}
