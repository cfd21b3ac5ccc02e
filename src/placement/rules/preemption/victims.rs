//! Which running jobs a waiting job may stop, and which of those it needs to.

use std::cell::LazyCell;

use super::prospect::{Contender, Prospect};
use crate::{
    ids::JobId,
    placement::{
        Amounts, Devices, Micros,
        fleet::{WorkerKey, WorkerStateManager},
        rules::reservation::Reserved,
        running::{Account, Job, Ledger, Running},
    },
};

/// How a job gets its room.
pub struct Preemption {
    /// Empty if enough is being freed already.
    pub victims: Vec<JobId>,
    /// The worker of each member.
    pub seats: Vec<WorkerKey>,
    /// The units of each member, if any takes some.
    pub devices: Vec<Devices>,
    /// It waits for no job's end, since it takes reserved room.
    pub is_free: bool,
}

/// A job would not fit without all the jobs that it may stop, or waits for quota that is being freed anyway.
#[derive(Clone, Copy, Debug)]
pub struct TooFewVictims {
    /// When the next one will have run for its `min_runtime`.
    pub until: Option<Micros>,
}

/// How a job gets its room, if possible beside the `rivals`, which are the reservations of other queues.
///
/// Those yield to a job within its guarantee while anyone borrows what that names, or they would shield the borrowers.
pub fn choose<'a>(
    contender: Contender<'_>,
    rivals: impl Iterator<Item = Reserved<'a>>,
    ledger: &Ledger,
    running: &Running,
    fleet: &WorkerStateManager,
    now: Micros,
) -> Result<Preemption, TooFewVictims> {
    let prospect = || Prospect::new(contender, running, fleet);
    choose_in(prospect(), contender, ledger, now).or_else(|failure| {
        let mut rivals = rivals.peekable();
        if !contender.is_within_guarantee
            || rivals.peek().is_none()
            || !is_lent(&contender.state.queue.guarantee, ledger)
        {
            return Err(failure);
        }
        let mut prospect = prospect();
        rivals.for_each(|reserved| prospect.disregard(reserved));
        choose_in(prospect, contender, ledger, now)
    })
}

/// Whether a preemptible job borrows any of what a guarantee names.
fn is_lent(guarantee: &Amounts, ledger: &Ledger) -> bool {
    ledger
        .preemptible()
        .any(|(id, job, account)| guarantee.iter().any(|(named, _)| job.measure(named) > 0) && account.lends_to(id))
}

/// Takes the jobs that are stopping anyway and then the least important ones until the job fits, and spares all it can.
fn choose_in(
    mut prospect: Prospect<'_>,
    contender: Contender<'_>,
    ledger: &Ledger,
    now: Micros,
) -> Result<Preemption, TooFewVictims> {
    // A job must not hold room while it waits for a quota.
    if prospect.awaits_quota() {
        return Err(TooFewVictims { until: None });
    }
    let (mut ending, mut until) = (Vec::new(), None::<Micros>);
    let has_run_long_enough = |(id, job, account): (JobId, _, &Account)| {
        let from = Job::start(job).0.saturating_add(account.settings.min_runtime);
        if account.settings.min_runtime > 0 && now < from {
            until = Some(until.map_or(from, |until| until.min(from)));
            return None;
        }
        Some((id, job))
    };
    for (id, job) in ledger.stopping().chain(with_grounds(contender, ledger).filter_map(has_run_long_enough)) {
        prospect.end(job, 1);
        ending.push((id, job));
        if prospect.fits() {
            break;
        }
    }
    if !prospect.fits() {
        return Err(TooFewVictims { until });
    }
    let (mut victims, mut is_free) = (Vec::new(), true);
    for (id, job) in ending.into_iter().rev() {
        prospect.end(job, -1);
        if !prospect.fits() {
            prospect.end(job, 1);
            is_free = false;
            victims.extend((!job.is_stopping()).then_some(id));
        }
    }
    victims.reverse();
    let seats = prospect.seat();
    Ok(Preemption { victims, devices: prospect.pick_devices(&seats), seats, is_free })
}

/// The preemptible jobs that a job could stop by reclaim or by priority, the least important first.
fn with_grounds<'a>(
    contender: Contender<'a>,
    ledger: &'a Ledger,
) -> impl Iterator<Item = (JobId, &'a Job, &'a Account)> {
    let Contender { terms, state, is_within_guarantee, .. } = contender;
    let would_borrow = LazyCell::new(move || {
        ledger.account(&terms.queue).is_none_or(|account| account.would_lend_to(terms, state.shape.members()))
    });
    let in_reach =
        ledger.preemptible().take_while(move |(_, job, _)| is_within_guarantee || job.terms.priority < terms.priority);
    in_reach.filter(move |&(id, job, account)| {
        let (borrows, is_own, priority) = (account.lends_to(id), job.terms.queue == terms.queue, job.terms.priority);
        let by_reclaim = is_within_guarantee && borrows && (!is_own || priority <= terms.priority);
        let by_priority = priority < terms.priority && (borrows || is_own && !*would_borrow);
        by_reclaim || by_priority
    })
}
