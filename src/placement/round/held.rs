//! The jobs for which room is held: each round starts them, holds their room again, or lets it go.

use std::{cmp::Reverse, mem, sync::Arc};

use super::{Next, Round, homes::HomeChoice};
use crate::{
    ids::{AssignmentId, JobId},
    placement::{
        Devices, FamilyId, MAX_PLACEMENTS, Map, Place, PoolState, QueueItem, Resources,
        backlog::{ClassKey, WakeEvent},
        fleet::{WorkerKey, WorkerState, seat_all},
        rules::{Home, Limit, quota},
        running::Terms,
    },
};

/// A job that counts as running, and whose room is withheld.
pub struct Hold {
    pub class: ClassKey,
    pub item: QueueItem,
    /// The worker of each member.
    pub seats: Vec<WorkerKey>,
    /// The units of each member, if any takes some.
    pub devices: Vec<Devices>,
    /// Whether it has stopped others. If not, it counts on room that is being freed anyway, and only for this round.
    pub is_stored: bool,
}

impl Hold {
    fn members(&self) -> impl Iterator<Item = (WorkerKey, &Devices)> {
        static NONE: Devices = Devices::new();
        self.seats.iter().enumerate().map(|(member, &worker)| (worker, self.devices.get(member).unwrap_or(&NONE)))
    }
}

/// The attempts that will end, by the worker whose room they have.
type Leaving = Map<WorkerKey, Vec<AssignmentId>>;

impl Round<'_> {
    /// Takes up the room that earlier rounds held. Nothing may be placed while such a job has yet to be read.
    pub(super) fn resume_holds(&mut self) -> Next {
        if self.pool.held_rooms.values().is_empty() {
            return Next::Continue;
        }
        if self.ask_for_unread_holders() {
            return Next::Stop;
        }
        let mut holds = self.take_out_holders();
        // Before any room is withheld, since a worker has less than none while some job's victims are still on it.
        holds.retain(|hold| !self.start_in_held_room(hold));
        let leaving = self.leaving();
        holds.retain_mut(|hold| self.renew(hold, &leaving));
        holds.retain(|hold| !self.start_elsewhere(hold));
        self.holds = holds;
        Next::Continue
    }

    /// Asks for the jobs with held room that have not been read, and says whether there are any.
    fn ask_for_unread_holders(&mut self) -> bool {
        let PoolState { held_rooms, backlog, .. } = self.pool;
        let mut is_any_unread = false;
        for (&job, room) in held_rooms.values() {
            let family = FamilyId::of(room.class);
            let is_in_rest = backlog.families.rest(family).is_some_and(|rest| rest.from <= Place::of(room.class, job));
            match backlog.find(room.class) {
                Some(key) if backlog[key].may_have_unread(job) => backlog.read_further(key),
                None if is_in_rest => backlog.families.reach(family),
                _ => continue,
            }
            is_any_unread = true;
        }
        is_any_unread
    }

    /// Takes the jobs with held room out of the backlog, the most urgent first. Room is let go if its job or one of its
    /// workers has gone.
    fn take_out_holders(&mut self) -> Vec<Hold> {
        let PoolState { held_rooms, backlog, shapes, fleet, .. } = self.pool;
        let (mut holds, mut lapsed) = (Vec::new(), Vec::new());
        for (&job, room) in held_rooms.values() {
            let class = backlog.find(room.class);
            let class = class.filter(|&key| shapes[backlog[key].shape].shape.members() as usize == room.workers.len());
            let seats: Option<Vec<_>> = room.workers.iter().map(|&worker| fleet.find(worker)).collect();
            match (class.and_then(|key| Some((key, backlog[key].position(job)?))), seats) {
                (Some((class, position)), Some(seats)) => {
                    let (item, devices) = (backlog.take_out(class, position), room.devices.clone());
                    holds.push(Hold { class, item, seats, devices, is_stored: true });
                }
                _ => lapsed.push(job),
            }
        }
        lapsed.into_iter().for_each(|job| held_rooms.set(job, None));
        holds.sort_by_key(|hold| Reverse(backlog[hold.class].terms.priority));
        holds
    }

    /// The victims of a job that have yet to end.
    pub fn awaited_by(&self, job: JobId) -> impl Iterator<Item = JobId> {
        let victims = self.pool.held_rooms.values().get(&job).into_iter().flat_map(|room| &room.victims);
        victims.copied().filter(|&victim| self.pool.running.ledger().is_some_and(|ledger| ledger.is_stopping(victim)))
    }

    fn start_in_held_room(&mut self, hold: &Hold) -> bool {
        let has_ended_all = self.awaited_by(hold.item.job).next().is_none();
        let way = (self.pool.backlog[hold.class].shape, self.terms_of(hold));
        let starts = has_ended_all
            && self.in_way(hold.class, way, |round| round.may_start(hold))
            && self.could_run_after(hold, &Leaving::default());
        if starts {
            self.seats.clone_from(&hold.seats);
            self.seated_devices.clone_from(&hold.devices);
            self.start_holder(hold, self.home_choice(hold.class, hold.item).home);
        }
        starts
    }

    /// Holds a job's room again, unless it could not start even with that room free. Says whether it did.
    fn renew(&mut self, hold: &mut Hold, leaving: &Leaving) -> bool {
        // A daemon may have taken its units, and left others.
        if !hold.devices.is_empty() && !self.could_run_after(hold, leaving) {
            let need = &self.pool.backlog[hold.class].terms.need;
            hold.devices = seat_all(&hold.seats, need, |worker| self.once_left(worker, leaving));
        }
        let is_limited = self.headroom(hold.class).reached().any(|limit| !matches!(limit, Limit::Quota(_)));
        let terms = &self.terms_of(hold);
        let account = self.pool.running.ledger().and_then(|ledger| ledger.account(&terms.queue));
        let gets_quota = account.is_none_or(|account| {
            quota::bounds(terms, hold.seats.len() as u32, account).all(|bound| bound.excess() <= bound.stopping)
        });
        let stands = !is_limited && gets_quota && self.could_run_after(hold, leaving);
        if stands {
            self.count_hold(hold, 1);
        } else {
            self.pool.held_rooms.set(hold.item.job, None);
            self.pool.backlog.put_back(hold.class, hold.item);
        }
        stands
    }

    /// Starts a job that has found room without its victims' ends, and says whether it did.
    fn start_elsewhere(&mut self, hold: &Hold) -> bool {
        self.count_hold(hold, -1);
        let shape = self.pool.backlog[hold.class].shape;
        self.pool.backlog.order.wake_on(&WakeEvent::ShapeGainsRoom(shape));
        self.pool.shapes.try_again(shape);
        let starts = self.in_allowed_way(hold.class, |round| round.start_anywhere(hold));
        if !starts {
            self.count_hold(hold, 1);
        }
        starts
    }

    fn start_anywhere(&mut self, hold: &Hold) -> bool {
        // The shape of a way may have had no room for the job before this one.
        self.pool.shapes.try_again(self.pool.backlog[hold.class].shape);
        let HomeChoice { home, required, .. } = self.home_choice(hold.class, hold.item);
        let starts = self.has_own_slot(hold.class) && self.has_own_slot_at(home, required) && self.may_start(hold);
        if starts {
            self.choose_seats(hold.class, hold.item, home);
            self.start_holder(hold, home);
        }
        starts
    }

    fn may_start(&mut self, hold: &Hold) -> bool {
        !self.pool.locked_holders.contains(&hold.item.job)
            && self.plan.placements.len() + hold.seats.len() <= MAX_PLACEMENTS
            && self.headroom(hold.class).jobs() > 0
    }

    /// Takes no turn, since the job paid one when it got its room.
    fn start_holder(&mut self, hold: &Hold, home: Home) {
        self.start(hold.class, hold.item, home);
        self.pool.held_rooms.set(hold.item.job, None);
    }

    /// Whether a job could run on its seats once those attempts have ended.
    fn could_run_after(&self, hold: &Hold, leaving: &Leaving) -> bool {
        let state = &self.pool.shapes[self.pool.backlog[hold.class].shape];
        let mut members = hold.members();
        let has_room = |seats: &[WorkerKey]| {
            let mut worker = self.once_left(seats[0], leaving);
            worker.spec.matches(&state.shape)
                && members.by_ref().take(seats.len()).all(|(_, devices)| {
                    let fits = worker.fits_on(&state.need, devices);
                    worker.withhold(&state.need, devices, 1);
                    fits
                })
        };
        let rack_of = |worker: WorkerKey| state.shape.rack_of(&self.pool.fleet[worker].spec.labels);
        let HomeChoice { required, awaits_unfit_home, .. } = self.home_choice(hold.class, hold.item);
        !awaits_unfit_home
            && (required.is_none() || self.starting_places(hold.class, required).contains(&Some(hold.seats[0])))
            && hold.seats.iter().all(|&worker| rack_of(worker) == rack_of(hold.seats[0]))
            && hold.seats.chunk_by(|left, right| left == right).all(has_room)
    }

    /// A copy of a worker, without those attempts.
    fn once_left(&self, key: WorkerKey, leaving: &Leaving) -> WorkerState {
        let mut worker = self.pool.fleet[key].clone();
        for attempt in leaving.get(&key).into_iter().flatten().filter_map(|&ending| self.pool.running.get(ending)) {
            worker.take(&attempt.terms.need, &attempt.devices, false, -1);
        }
        worker
    }

    /// The job's terms, with its shares by memory counted by the smallest of its held units.
    fn terms_of(&self, hold: &Hold) -> Arc<Terms> {
        let (terms, mut smallest) = (&self.pool.backlog[hold.class].terms, Resources::new());
        for (worker, devices) in hold.members().take(hold.devices.len()) {
            for (device, size) in self.pool.fleet[worker].unit_memory(&terms.need, devices) {
                smallest.entry(device).and_modify(|least| *least = size.min(*least)).or_insert(size);
            }
        }
        terms.on_units_of(smallest)
    }

    fn leaving(&self) -> Leaving {
        let PoolState { running, fleet, .. } = &*self.pool;
        let mut leaving = Leaving::default();
        let stopping = running.ledger().into_iter().flat_map(|ledger| ledger.stopping());
        for assignment in stopping.flat_map(|(_, job)| job.assignments()) {
            if let Some(attempt) = running.get(assignment) {
                leaving.entry(fleet.charged_for(attempt.worker)).or_default().push(assignment);
            }
        }
        leaving
    }

    /// Withholds a job's room and counts it as running, or undoes that if `times` is -1.
    pub(super) fn count_hold(&mut self, hold: &Hold, times: i64) {
        let terms = &self.terms_of(hold);
        let PoolState { fleet, running, .. } = self.pool;
        hold.members().for_each(|(worker, devices)| fleet.withhold(worker, &terms.need, devices, times));
        running.anticipate(hold.item.job, terms, hold.seats.len() as u32, times);
    }

    /// Puts the jobs whose room is stored, or the others, back among those that wait.
    pub(super) fn lift_holds(&mut self, stored: bool) {
        let (lifted, left): (Vec<_>, _) = mem::take(&mut self.holds).into_iter().partition(|it| it.is_stored == stored);
        self.holds = left;
        for hold in lifted {
            self.count_hold(&hold, -1);
            let backlog = &mut self.pool.backlog;
            if backlog[hold.class].head().is_none() && backlog[hold.class].first_id().is_some() {
                backlog.read_further(hold.class);
            }
            backlog.put_back(hold.class, hold.item);
            let terms = backlog[hold.class].terms.clone();
            self.pool.wake_for_headroom(&terms);
        }
    }
}
