//! Making room for a job by stopping others.

use super::{Hold, Next, Round, homes::HomeChoice};
use crate::{
    ids::JobId,
    placement::{
        FamilyId, HeldRoom, MAX_PLACEMENTS, PoolState, QueueItem, Stop,
        backlog::{ClassKey, WakeEvent},
        fleet::WorkerKey,
        rules::{
            Contender, Headroom, Home, Limit,
            preemption::victims::{self, Preemption, TooFewVictims},
        },
    },
};

/// For how many jobs one round finds victims. Each costs a pass over the jobs that are stopping.
const MAX_NEW_HOLDS: usize = 128;

impl Round<'_> {
    /// Wakes the jobs that may now be able to preempt, and says whether any stays parked after a failed search.
    pub(super) fn wake_contenders(&mut self) -> bool {
        let PoolState { running, searches, backlog, .. } = self.pool;
        let Some(ledger) = running.ledger() else { return false };
        self.lowest_victim = ledger.preemptible().next().map(|(_, job, _)| job.terms.priority);
        if searches.note_lowest_victim(self.lowest_victim) {
            backlog.order.wake_on(&WakeEvent::LowerVictimRuns);
        }
        if searches.begin_round(running.version()) {
            backlog.order.wake_on(&WakeEvent::VictimsChange);
        }
        searches.has_failures()
    }

    /// Whether a class might have grounds to stop some job.
    pub(super) fn could_preempt(&self, key: ClassKey) -> bool {
        let Some(lowest) = self.lowest_victim else { return false };
        let class = &self.pool.backlog[key];
        !self.never_fits(key) && (lowest < class.terms.priority || self.is_within_guarantee(key))
    }

    /// As [`Self::could_preempt`], and notes what could change its prospects.
    pub(super) fn contends(&mut self, key: ClassKey) -> bool {
        if self.pool.running.ledger().is_none() {
            return false;
        }
        if self.could_preempt(key) {
            self.also_awaited.push(WakeEvent::VictimsChange);
            return true;
        }
        let class = &self.pool.backlog[key];
        let state = &self.pool.shapes[class.shape];
        if self.never_fits(key) {
            self.also_awaited.push(WakeEvent::ShapeGainsRoom(class.shape));
            return false;
        }
        self.also_awaited.push(WakeEvent::LowerVictimRuns);
        if !state.queue.guarantee.is_empty() {
            self.also_awaited.push(WakeEvent::QueueHasHeadroom(class.terms.queue.clone()));
        }
        false
    }

    /// Holds room for a class's first job if it needs to stop others and can. `None` leaves it to be placed or parked.
    pub(super) fn preempt(&mut self, key: ClassKey, headroom: &Headroom, has_room: bool) -> Option<Next> {
        if let Some(limit @ Limit::Key { .. }) = headroom.reached().next() {
            self.wait_for_limit(key, limit);
            return Some(Next::Continue);
        }
        let could_be_placed = has_room && headroom.quota().is_none();
        let lacks_nothing = could_be_placed && self.has_own_slot(key);
        let class = &self.pool.backlog[key];
        let item = class.head();
        if class.is_stand_in {
            let family = FamilyId::of(class.id);
            if lacks_nothing || self.search_all_ways(key, None).is_none() {
                return None;
            }
            self.pool.backlog.families.reach(family);
            return Some(Next::Stop);
        }
        let Some(item) = item else { return Some(Next::Stop) };
        let HomeChoice { home, required, awaits_unfit_home } = self.home_choice(key, item);
        if awaits_unfit_home || lacks_nothing && self.has_own_slot_at(home, required) {
            return None;
        }
        let mut places = self.starting_places(key, required).into_iter();
        if let Some(preemption) = places.find_map(|at| self.search_all_ways(key, at)) {
            return Some(if preemption.is_free {
                self.start_in_reserved_room(key, item, home, preemption)
            } else {
                self.make_room(key, item, home, preemption);
                Next::Continue
            });
        }
        // It might do better than an extra slot, and this round has no search left for it.
        if could_be_placed && self.new_holds == MAX_NEW_HOLDS {
            self.park(key, |path| path.class, Vec::new());
            return Some(Next::Continue);
        }
        // A soft home holds back this class only, and not for ever.
        let gives_up_at = self.pool.backlog[key].stickiness.as_ref().and_then(|it| it.gives_up_at(item.ready_at));
        let (Some(Limit::Quota(quota)), Some(_), Some(time)) = (headroom.quota(), required, gives_up_at) else {
            return None;
        };
        self.also_awaited.push(WakeEvent::Time(time));
        self.wait_for_quota(key, quota, |path| path.class);
        Some(Next::Continue)
    }

    pub(super) fn search(&mut self, key: ClassKey, home: Option<WorkerKey>) -> Option<Preemption> {
        if self.new_holds == MAX_NEW_HOLDS {
            return None;
        }
        let (is_within_guarantee, claims) = (self.is_within_guarantee(key), self.claimants.len());
        let PoolState { backlog, shapes, fleet, running, searches, .. } = self.pool;
        let class = &backlog[key];
        let contender = Contender { terms: &class.terms, state: &shapes[class.shape], home, is_within_guarantee };
        let outcome = searches.recall(contender, claims, self.now).map(Err).or_else(|| {
            self.reservations.withhold(shapes, fleet);
            let rivals = self.reservations.rivals_of(&class.terms.queue, shapes);
            let outcome = victims::choose(contender, rivals, running.ledger()?, running, fleet, self.now);
            if let Err(failure) = outcome {
                searches.record(contender, claims, failure);
            }
            Some(outcome)
        })?;
        if let Err(TooFewVictims { until }) = outcome {
            self.also_awaited.extend(until.map(WakeEvent::Time));
        }
        outcome.ok()
    }

    fn start_in_reserved_room(&mut self, key: ClassKey, item: QueueItem, home: Home, room: Preemption) -> Next {
        if self.plan.placements.len() + room.seats.len() > MAX_PLACEMENTS {
            return Next::Stop;
        }
        (self.seats, self.seated_devices) = (room.seats, room.devices);
        self.start(key, item, home);
        self.take_turn(key);
        Next::Continue
    }

    fn make_room(&mut self, key: ClassKey, item: QueueItem, home: Home, preemption: Preemption) {
        let Preemption { victims, seats, devices, .. } = preemption;
        self.new_holds += 1;
        let is_stored = !victims.is_empty();
        if is_stored {
            victims.iter().for_each(|&victim| self.stop(victim, item.job));
            // Bound now, or another job could take the key elsewhere while the victims stop.
            self.bind(key, home, seats[0]);
            self.take_turn(key);
            let PoolState { backlog, fleet, held_rooms, .. } = self.pool;
            let workers = seats.iter().map(|&worker| fleet[worker].spec.id).collect();
            held_rooms
                .set(item.job, Some(HeldRoom { class: backlog[key].id, workers, devices: devices.clone(), victims }));
        } else {
            self.pool.backlog.take_out(key, 0);
        }
        let hold = Hold { class: key, item, seats, devices, is_stored };
        self.count_hold(&hold, 1);
        self.holds.push(hold);
    }

    fn stop(&mut self, victim: JobId, preempted_by: JobId) {
        let PoolState { running, fleet, .. } = self.pool;
        let Some(job) = running.ledger().map(|ledger| ledger.job(victim)) else { return };
        let preempted = self.preempted.entry(job.terms.queue.clone()).or_default();
        job.needs().for_each(|(need, members)| preempted.add(need, members));
        let mut assignments: Vec<_> = job.assignments().collect();
        assignments.sort_unstable();
        for assignment in assignments {
            let worker = running.get(assignment).map(|attempt| fleet[attempt.worker].spec.id);
            self.plan.stops.extend(worker.map(|worker| Stop { worker, assignment, preempted_by: Some(preempted_by) }));
            running.plan_stop(assignment);
        }
    }
}
