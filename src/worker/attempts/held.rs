//! The assignments that a worker holds, from when they arrive until their reports are answered.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::Notify;

use super::{
    outbox::{Outbox, Report},
    outcome::Outcome,
};
use crate::{
    AssignmentId,
    store::worker::{assignments::Assignment, prefetch::Pace, reports::ReportKind},
    worker::{Context, StopReason, context::Host, recorder::Recorder},
};

/// No more is received while so many bytes wait to start, and no more is started while so many wait to be reported.
pub(crate) const MAX_BYTES: usize = 64 << 20;

pub(crate) struct HeldAssignments {
    host: Arc<Host>,
    slots: usize,
    state: Mutex<State>,
    report_queued: Notify,
    /// Wakes a life that is ending.
    assignment_ended: Notify,
}

#[derive(Default)]
struct State {
    phase: Phase,
    ids: BTreeSet<AssignmentId>,
    /// Each with when it arrived.
    waiting: VecDeque<(Assignment, Instant)>,
    waiting_bytes: usize,
    running: BTreeMap<AssignmentId, Context>,
    /// Runners that are spawned and have not yet asked for a job.
    starting: usize,
    outbox: Outbox,
    /// Reported before they were received. A reply that was already on its way may still bring them.
    reported_early: BTreeSet<AssignmentId>,
    pace: Pace,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    #[default]
    Open,
    /// What has not started is handed back.
    Closed,
    /// What runs is told to stop as well.
    Stopping,
}

/// A payload, and the attempt that it is for.
pub(crate) type Start = (String, Context);

impl HeldAssignments {
    pub(crate) fn new(host: Host, slots: usize) -> Self {
        Self {
            host: host.into(),
            slots,
            state: Mutex::default(),
            report_queued: Notify::new(),
            assignment_ended: Notify::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.host.recorder
    }

    pub(crate) fn has_room(&self) -> bool {
        self.state().waiting_bytes < MAX_BYTES
    }

    pub(crate) fn accept(&self, assignments: Vec<Assignment>) {
        let (mut state, now) = (self.state(), Instant::now());
        for assignment in assignments {
            if !state.reported_early.remove(&assignment.id) && state.ids.insert(assignment.id) {
                state.waiting_bytes += assignment.bytes();
                state.waiting.push_back((assignment, now));
            }
        }
        if state.phase != Phase::Open {
            self.release_waiting(&mut state, |_| true, Outcome::handed_back);
        }
    }

    /// Takes a slot for a new runner if there is work for one. That runner must call [`Self::start_first`].
    pub(crate) fn claim_slot(&self) -> bool {
        let mut state = self.state();
        let wanted = state.waiting.len() > state.starting && state.outbox.bytes() < MAX_BYTES;
        let claimed = wanted && state.starting + state.running.len() < self.slots;
        state.starting += usize::from(claimed);
        claimed
    }

    pub(crate) fn start_first(&self) -> Option<Start> {
        let mut state = self.state();
        state.starting -= 1;
        self.start(&mut state)
    }

    /// Records how an attempt ended, and gives its slot to the next.
    pub(crate) fn finish_and_start_next(&self, ended: &Context, mut outcome: Outcome, took: Duration) -> Option<Start> {
        let mut state = self.state();
        state.pace.finished = state.pace.finished.saturating_add(1);
        state.pace.busy = state.pace.busy.saturating_add(took);
        // It is not the job's fault that the worker had to go.
        if state.phase == Phase::Stopping && matches!(outcome.kind, ReportKind::Fail { .. }) {
            outcome = Outcome { exit_status: outcome.exit_status, ..Outcome::handed_back() };
        }
        let assignment = ended.assignment_id();
        state.running.remove(&assignment);
        let report = Report { assignment, outcome, may_be_locked: ended.completed_in_transaction() };
        // Under the lock, so that `release_reports` cannot come first.
        match ended.end_recording() {
            true => state.outbox.withhold(report),
            false => self.queue_report(&mut state, report),
        }
        if state.phase != Phase::Open {
            self.assignment_ended.notify_one();
        }
        self.start(&mut state)
    }

    fn start(&self, state: &mut State) -> Option<Start> {
        let has_room = state.outbox.bytes() < MAX_BYTES;
        let (mut assignment, _) = state.waiting.pop_front_if(|_| has_room)?;
        state.waiting_bytes -= assignment.bytes();
        let payload = mem::take(&mut assignment.payload);
        let context = Context::new(assignment, self.host.clone(), None);
        state.running.insert(context.assignment_id(), context.clone());
        Some((payload, context))
    }

    /// How jobs have gone since the last call.
    pub(crate) fn take_pace(&self) -> Pace {
        let mut state = self.state();
        let longest_wait = self.first_prefetched(&state).map(|(_, arrived)| arrived.elapsed());
        Pace { longest_wait, ..mem::take(&mut state.pace) }
    }

    /// Releases the jobs that wait for a slot. The worker has no extra slots by then, so it needs no backpressure.
    pub(crate) fn hand_back_prefetched(&self) {
        let mut state = self.state();
        if let Some(first) = self.first_prefetched(&state).map(|(first, _)| first.id) {
            self.release_waiting(&mut state, |waiting| waiting.id >= first, Outcome::unstarted);
        }
    }

    /// The jobs before it have a slot, and wait only for a thread or for memory.
    fn first_prefetched<'a>(&self, state: &'a State) -> Option<&'a (Assignment, Instant)> {
        state.waiting.get(self.slots.saturating_sub(state.running.len()))
    }

    pub(crate) fn runs_any(&self) -> bool {
        !self.state().running.is_empty()
    }

    pub(crate) fn contexts_that_set_ready(&self) -> Vec<Context> {
        self.state().running.values().filter(|context| context.has_set_ready()).cloned().collect()
    }

    /// Whether one of these runs and has not been told to stop.
    pub(crate) fn runs_unstopped(&self, assignments: &BTreeSet<AssignmentId>) -> bool {
        let state = self.state();
        assignments.iter().filter_map(|assignment| state.running.get(assignment)).any(|context| !context.is_cancelled())
    }

    /// Cancels those that run, and reports the others without running them.
    pub(crate) fn stop(&self, assignments: &BTreeSet<AssignmentId>, reason: impl Fn(AssignmentId) -> StopReason) {
        let mut state = self.state();
        self.release_waiting(&mut state, |waiting| assignments.contains(&waiting.id), Outcome::unstarted);
        for &assignment in assignments {
            if let Some(context) = state.running.get(&assignment) {
                context.stop(reason(assignment));
            } else if state.ids.insert(assignment) {
                state.reported_early.insert(assignment);
                self.queue_report(
                    &mut state,
                    Report { assignment, outcome: Outcome::unstarted(), may_be_locked: false },
                );
            }
        }
    }

    /// Forgets the stops up to `received`, which no reply can bring any more.
    pub(crate) fn forget_early_reports(&self, received: AssignmentId) {
        self.state().reported_early.retain(|assignment| *assignment > received);
    }

    /// The assignments that only one side counts as open: the database, or this worker.
    pub(crate) fn disputed(&self, open: &BTreeSet<AssignmentId>) -> BTreeSet<AssignmentId> {
        let state = self.state();
        let running = state.running.values().filter(|context| !context.completed_in_transaction());
        let unfinished = running.map(Context::assignment_id).chain(state.waiting.iter().map(|(waiting, _)| waiting.id));
        unfinished.filter(|assignment| !open.contains(assignment)).chain(open.difference(&state.ids).copied()).collect()
    }

    /// Starts nothing more.
    pub(crate) fn close(&self) {
        let mut state = self.state();
        state.phase = state.phase.max(Phase::Closed);
        self.release_waiting(&mut state, |_| true, Outcome::handed_back);
    }

    /// Cancels all that runs. Call [`Self::close`] first.
    pub(crate) fn stop_all(&self, reason: StopReason) {
        let mut state = self.state();
        state.phase = Phase::Stopping;
        state.running.values().for_each(|context| context.stop(reason));
    }

    fn release_waiting(&self, state: &mut State, chosen: impl Fn(&Assignment) -> bool, outcome: fn() -> Outcome) {
        let (released, kept): (VecDeque<_>, _) =
            mem::take(&mut state.waiting).into_iter().partition(|(waiting, _)| chosen(waiting));
        state.waiting = kept;
        for (waiting, _) in released {
            state.waiting_bytes -= waiting.bytes();
            self.queue_report(state, Report { assignment: waiting.id, outcome: outcome(), may_be_locked: false });
        }
    }

    fn queue_report(&self, state: &mut State, report: Report) {
        if state.outbox.is_empty() {
            self.report_queued.notify_one();
        }
        state.outbox.push(report);
    }

    /// Queues the reports that were withheld for these attempts' logs and progress.
    pub(crate) fn release_reports(&self, assignments: Vec<AssignmentId>) {
        for assignment in assignments {
            let mut state = self.state();
            if let Some(report) = state.outbox.take_withheld(assignment) {
                self.queue_report(&mut state, report);
            }
        }
    }

    /// The next reports to send, if there are any. Each must come back through [`Self::forget_answered`].
    pub(crate) fn take_reports(&self) -> Vec<Report> {
        self.state().outbox.take_list()
    }

    /// Lets go of assignments whose reports were accepted or refused.
    pub(crate) fn forget_answered(&self, assignments: &[AssignmentId]) {
        let mut state = self.state();
        for assignment in assignments {
            state.ids.remove(assignment);
        }
        self.assignment_ended.notify_one();
    }

    pub(crate) async fn report_queued(&self) {
        self.report_queued.notified().await;
    }

    /// Waits, after [`Self::close`], until no handler runs.
    pub(crate) async fn handlers_ended(&self) {
        while !self.state().running.is_empty() {
            self.assignment_ended.notified().await;
        }
    }

    /// Waits, after [`Self::close`], until nothing is held but what still runs.
    pub(crate) async fn reports_answered(&self) {
        let is_answered = |state: MutexGuard<State>| state.ids.len() <= state.running.len();
        while !is_answered(self.state()) {
            self.assignment_ended.notified().await;
        }
    }
}
