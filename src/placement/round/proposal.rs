//! Keeping or taking back what a round decided.

use crate::{
    ids::AssignmentId,
    placement::{Devices, Micros, PoolState, QueueItem, backlog::ClassKey, fleet::WorkerKey, ledger::Held},
};

/// One planned assignment, with what is needed to take it back.
#[derive(Debug)]
pub struct Step {
    pub class: ClassKey,
    pub item: QueueItem,
    pub member: u32,
    pub worker: WorkerKey,
    pub devices: Devices,
    pub earlier_recency: Option<i64>,
}

impl PoolState {
    /// Enters the steps as assignments numbered from `first`.
    pub(in crate::placement) fn keep(&mut self, steps: Vec<Step>, first: AssignmentId, at: Micros) {
        self.limits.keep(at);
        self.homes.keep();
        self.cursors.keep();
        self.precedence.keep();
        self.backlog.turns.keep();
        if steps.is_empty() {
            return;
        }
        let drawn = self.backlog.record_draws(steps.iter().filter(|step| step.member == 0).map(|step| step.class));
        for (step, number) in steps.into_iter().zip(i64::from(first)..) {
            let footprint = &self.backlog[step.class].footprint;
            let held =
                Held { worker: step.worker, job: step.item.job, footprint: footprint.clone(), devices: step.devices };
            // An earlier attempt that is still on the books has counted the job already.
            if !self.ledger.open(number.into(), held) && step.member == 0 {
                self.limits.finish(footprint);
            }
            self.fleet.burden(step.worker, |worker| worker.recency = Some(number));
        }
        for class in drawn {
            self.forget_if_spent(class);
        }
    }

    /// Takes back the latest plan, unless it was applied.
    pub(in crate::placement) fn withdraw(&mut self) {
        let Some(steps) = self.proposal.take() else { return };
        for step in steps.into_iter().rev() {
            let footprint = self.backlog[step.class].footprint.clone();
            self.fleet.relieve(step.worker, |worker| {
                worker.give_back(&footprint.need, &step.devices, false);
                worker.recency = step.earlier_recency;
            });
            if step.member == 0 {
                self.finish_job(&footprint);
                self.backlog.put_back(step.class, step.item);
            }
        }
        self.homes.undo(&mut self.backlog);
        self.limits.undo();
        self.cursors.undo();
        self.precedence.undo();
        self.backlog.turns.undo(&mut self.backlog.order);
    }
}
