//! One pass over a fleet: look, move each worker on, then shrink or grow.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use tokio::time::Instant;

use super::{
    Failure, Instance, Provisioner, Reach, Stop,
    backoff::Backoff,
    idleness::Idleness,
    member::{Member, Phase},
    names,
    need::{self, Need},
    policy::Policy,
    timed_backend::TimedBackend,
};
use crate::{
    placement::WorkerTemplate,
    store::provision::{Enrolled, FleetRecords, LEASE, Snapshot},
};

pub(super) struct Fleet {
    pub policy: Policy,
    pub records: FleetRecords,
    pub backend: TimedBackend,
    pool: String,
    template: WorkerTemplate,
    leads: Option<bool>,
    backoff: Backoff,
    /// A worker is wanted, or one has yet to show that it lasts.
    is_short: bool,
    /// Also at first, since an earlier copy may have left one.
    may_have_reported_failure: bool,
    /// Only a cache: without it, idle workers and slow stops get their time anew.
    notes: HashMap<String, Note>,
}

#[derive(Default)]
struct Note {
    idleness: Idleness,
    /// This copy drained the worker for being idle, and may think better of it.
    drained_as_idle: bool,
    told_to_stop: Option<Instant>,
}

/// What ends a pass early.
#[derive(Debug, thiserror::Error)]
pub(super) enum PassError {
    #[error(transparent)]
    Database(#[from] crate::Error),
    #[error(transparent)]
    Backend(#[from] Failure),
}

type Outcome = Result<(), PassError>;

impl Fleet {
    pub(super) fn new(
        name: String,
        pool: String,
        template: WorkerTemplate,
        policy: Policy,
        records: FleetRecords,
        provisioner: Box<dyn Provisioner>,
    ) -> Self {
        let (backend, backoff, notes) = (TimedBackend::new(name, provisioner), Backoff::default(), HashMap::new());
        Self {
            policy,
            records,
            backend,
            pool,
            template,
            leads: None,
            backoff,
            is_short: false,
            may_have_reported_failure: true,
            notes,
        }
    }

    pub(super) async fn reconcile(&mut self) -> Outcome {
        let (reach, leads) = (self.backend.reach(), self.lead().await?);
        if !leads && reach != Reach::Own {
            return Ok(());
        }
        // Listed first: a worker that has left the list has by then made its last report.
        let instances = self.backend.list().await?;
        let Snapshot { enrolled, pool } = self.records.snapshot(&self.pool, &self.template.kinds).await?;
        if self.adopt_unknown(&enrolled, &instances).await? {
            return Ok(());
        }
        let members = Member::all(&enrolled, &instances);
        // A copy that has lost the lead is still the only one that can stop its own workers.
        for member in members.iter().filter(|member| leads || member.instance.is_some()) {
            self.advance(member).await?;
        }
        self.check_trial(&members);
        if leads {
            let need = need::assess(pool, &members, &self.template, &self.policy, reach);
            self.is_short = need.to_start > 0 || !members.iter().all(Member::has_lasted);
            self.shrink(&members, &need).await?;
            self.grow(need.to_start).await?;
        }
        Ok(())
    }

    /// Why the workers that are needed keep failing to start.
    pub(super) fn failure_to_start(&self) -> Option<String> {
        self.backoff.lasting_failure().filter(|_| self.is_short).map(str::to_owned)
    }

    /// Only the leader speaks for the fleet. A report that fails is made again after the next pass.
    pub(super) async fn report(&mut self, failure: Option<&str>) {
        if self.leads != Some(true) {
            self.may_have_reported_failure = true;
        } else if failure.is_some() || self.may_have_reported_failure {
            // Set first, for a caller that gives up meanwhile.
            self.may_have_reported_failure = true;
            let reported = self.records.report_failure(&self.pool, failure).await;
            self.may_have_reported_failure = failure.is_some() || reported.is_err();
        }
    }

    async fn lead(&mut self) -> crate::Result<bool> {
        let leads = self.records.lead().await?;
        match (self.leads.replace(leads) == Some(leads), leads) {
            (true, _) => {}
            (false, true) => tracing::info!("leading the fleet"),
            (false, false) => {
                tracing::info!("standing by while another copy leads; its lead lasts {LEASE:?} past its end")
            }
        }
        Ok(leads)
    }

    /// Enrols the workers that only the back end knows, and says whether there were any.
    async fn adopt_unknown(&mut self, enrolled: &[Enrolled], instances: &[Instance]) -> crate::Result<bool> {
        let known: HashSet<_> = enrolled.iter().map(|record| &record.name).collect();
        let unknown: Vec<_> = instances.iter().filter(|instance| !known.contains(&instance.name)).collect();
        for instance in &unknown {
            self.records.adopt(&instance.name).await?;
        }
        self.notes.retain(|name, _| known.contains(name) || unknown.iter().any(|instance| instance.name == *name));
        Ok(!unknown.is_empty())
    }

    async fn advance(&mut self, member: &Member<'_>) -> Outcome {
        let name = member.name();
        match member.phase(self.backend.reach()) {
            Phase::Starting(seconds) if seconds >= self.policy.start_timeout.as_secs_f64() => {
                self.records.set_drained(name, true).await?;
                let holdup = member.instance.and_then(|instance| instance.holdup.as_deref());
                let late = format!("not registered after {}", shown(self.policy.start_timeout));
                tracing::warn!(worker = name, holdup, "{late}; giving it up");
                let cause = format!("worker {name} had {late}: {}", holdup.unwrap_or("no reason is known"));
                self.backoff.failed(name, cause, Instant::now());
            }
            Phase::Starting(_) | Phase::Working => {}
            Phase::Leaving => self.stop_when_empty(member).await?,
            Phase::Ended(why) => {
                self.records.forget(name, true).await?;
                self.backend.stop(name, Stop::Forced).await?;
                self.note_end(member, why)?;
            }
            Phase::Gone => {
                self.records.forget(name, false).await?;
                self.note_end(member, &Failure::transient("it has gone"))?;
            }
        }
        Ok(())
    }

    /// No assignment commits after a drain has. So a worker that is seen drained and empty stays empty.
    async fn stop_when_empty(&mut self, member: &Member<'_>) -> Outcome {
        let (name, now) = (member.name(), Instant::now());
        let note = self.notes.entry(name.to_owned()).or_default();
        match member.life() {
            Some(life) if life.holds_job && note.drained_as_idle => {
                self.records.set_drained(name, false).await?;
                note.drained_as_idle = false;
                tracing::info!(worker = name, "got a job as it was drained, and stays");
                return Ok(());
            }
            Some(life) if life.holds_job || life.runs_daemon => return Ok(()),
            _ => {}
        }
        let how = match note.told_to_stop {
            None => Stop::Graceful,
            Some(at) if now - at >= self.policy.stop_timeout && member.instance.is_some() => Stop::Forced,
            Some(_) => return Ok(()),
        };
        if member.instance.is_none() && member.life().is_none() {
            // Nothing would ever tell of its end.
            self.records.forget(name, false).await?;
        }
        self.backend.stop(name, how).await?;
        note.told_to_stop = Some(now);
        if how == Stop::Forced {
            tracing::warn!(
                worker = name,
                "still there after {}; stopping it by force",
                shown(self.policy.stop_timeout)
            );
        }
        Ok(())
    }

    fn note_end(&mut self, member: &Member<'_>, why: &Failure) -> Result<(), Failure> {
        let worker = member.name();
        if member.record.drained || self.notes.get(worker).is_some_and(|note| note.told_to_stop.is_some()) {
            tracing::info!(worker, "stopped");
            return Ok(());
        }
        if why.is_permanent {
            return Err(Failure::permanent(format_args!("worker {worker} cannot run: {why}")));
        }
        tracing::warn!(worker, why = why.to_string(), "ended without being told to");
        if !member.has_lasted() {
            self.backoff.failed(worker, format!("worker {worker} ended at its start: {why}"), Instant::now());
        }
        Ok(())
    }

    fn check_trial(&mut self, members: &[Member<'_>]) {
        let Some(name) = self.backoff.on_trial() else { return };
        match members.iter().find(|member| member.name() == name) {
            Some(member) if member.has_lasted() || member.record.drained && member.life().is_some() => {
                tracing::info!("workers start again");
                self.backoff = Backoff::default();
            }
            Some(_) => {}
            None => self.backoff.abandon_trial(),
        }
    }

    /// Drains idle workers, the newest first. The next pass sees whether they are still empty.
    async fn shrink(&mut self, members: &[Member<'_>], need: &Need<'_>) -> Outcome {
        let (mut spare, now) = (need.spare, Instant::now());
        for member in members.iter().rev() {
            if !matches!(member.phase(self.backend.reach()), Phase::Starting(_) | Phase::Working) {
                continue;
            }
            let note = self.notes.entry(member.name().to_owned()).or_default();
            let idle_for = note.idleness.observe(member.life(), need.awaited.contains(member.name()), now);
            if spare > 0 && idle_for.is_some_and(|idle_for| idle_for >= self.policy.idle_after) {
                self.records.set_drained(member.name(), true).await?;
                tracing::info!(worker = member.name(), "idle; draining");
                note.drained_as_idle = true;
                spare -= 1;
            }
        }
        Ok(())
    }

    async fn grow(&mut self, wanted: u32) -> Outcome {
        for _ in 0..self.backoff.allows(wanted, Instant::now()) {
            let name = names::of_new_worker(self.backend.fleet());
            if !self.records.enrol(&name).await? {
                break;
            }
            self.backoff.started(&name);
            if let Err(failure) = self.backend.start(&name).await {
                self.backoff.failed(&name, failure.to_string(), Instant::now());
                // If it has started after all, it will be adopted.
                self.records.forget(&name, false).await?;
                return Err(failure.into());
            }
            tracing::info!(worker = name, "starting");
        }
        Ok(())
    }
}

fn shown(duration: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(duration)
}
