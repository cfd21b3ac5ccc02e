//! The buttons that act on a job, a list of jobs, a queue, a worker or a batch.

use maud::{Markup, html};

use crate::{
    JobFilter,
    client::fleet::Portrait,
    views::{Batch, Job, Queue, WorkerStatus},
    web::dashboard::actions::{Action, Change},
};

/// Each method gives the buttons that fit the thing as it stands, and none on a read-only dashboard.
#[derive(Clone, Copy, Default)]
pub struct Controls {
    pub allowed: bool,
}

impl Controls {
    pub fn job(self, job: &Job) -> Markup {
        // A daemon's job is started again by its daemon.
        let fits = |change: &Change| {
            change.states().contains(&job.state) && (job.daemon.is_none() || *change != Change::Retry)
        };
        self.buttons(Change::ALL.into_iter().filter(fits).map(|change| Action::Job(change, job.id)))
    }

    /// For all that `filter` lists, on whichever page.
    pub fn jobs(self, filter: &JobFilter) -> Markup {
        let fits = |change: &Change| change.fits(filter);
        self.buttons(Change::ALL.into_iter().filter(fits).map(|change| Action::Jobs(change, filter.clone())))
    }

    pub fn queue(self, queue: &Queue) -> Markup {
        let action = if queue.paused { Action::ResumeQueue } else { Action::PauseQueue };
        self.buttons([action(queue.name.clone())])
    }

    pub fn worker(self, Portrait { worker, drained, .. }: &Portrait) -> Markup {
        let drain_or_resume = if *drained { Action::ResumeWorker } else { Action::DrainWorker };
        let evict = (worker.status != WorkerStatus::Offline).then(|| Action::EvictWorker(worker.name.clone()));
        self.buttons([drain_or_resume(worker.name.clone())].into_iter().chain(evict))
    }

    pub fn batch(self, batch: &Batch) -> Markup {
        let has_failures = batch.ended() > batch.completed;
        let retry = has_failures.then(|| Action::RetryBatch(batch.name.clone()));
        let cancel = (!batch.has_ended()).then(|| Action::CancelBatch(batch.name.clone()));
        self.buttons(retry.into_iter().chain(cancel))
    }

    fn buttons(self, actions: impl IntoIterator<Item = Action>) -> Markup {
        let actions: Vec<Action> = actions.into_iter().filter(|_| self.allowed).collect();
        html! { @if !actions.is_empty() { div.controls { @for action in &actions { (button(action)) } } } }
    }
}

fn button(action: &Action) -> Markup {
    html! {
        @if action.asks_first() {
            a.button.danger[action.loses_work()] href=(action.address("confirm")) data-asks { (action.label()) "…" }
        } @else {
            form method="post" action=(action.address("act")) { button { (action.label()) } }
        }
    }
}
