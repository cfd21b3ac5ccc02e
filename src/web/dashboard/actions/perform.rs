//! Carries out an action, logs it and says what happened.

use std::{sync::Arc, time::Duration};

use axum::{Extension, body::Bytes, extract::State};
use maud::html;

use super::{Action, Change, changes};
use crate::{
    Client, JobChanges, JobId,
    store::connect::within,
    text::controls::harmless,
    web::dashboard::{
        failure::Failure,
        guard::Visitor,
        pages::request::Rendered,
        parts::{layout::Page, widgets::counted},
        source::Source,
    },
};

/// Long enough to change a million jobs.
const TIME_LIMIT: Duration = Duration::from_mins(10);

pub(super) async fn act(
    State(source): State<Arc<Source>>,
    Extension(visitor): Extension<Visitor>,
    action: Action,
    form: Bytes,
) -> Rendered {
    let way_back = action.way_back();
    // In a task of its own, so that it is finished and logged even if the browser leaves.
    let task = tokio::spawn(async move {
        let fields = changes::filled(&form);
        let outcome = perform(&source.client, &action, &fields).await;
        source.forget();
        log(&visitor, &action, &fields, &outcome);
        outcome
    });
    let outcome = task.await.map_err(|cause| Failure::refused(cause.to_string()))?.map_err(Failure::of_an_action)?;
    let content = html! {
        div #outcome .panel.message.good { h1 { (harmless(&outcome)) } p { a href=(way_back) { "Go back" } } }
    };
    Ok(Page::without_tab("Done", content).still())
}

fn log(visitor: &Visitor, action: &Action, fields: &[(String, String)], outcome: &Result<String, Failure>) {
    let (user, from, target) = (visitor.user.as_deref(), visitor.address, action.target());
    let changes = (!fields.is_empty()).then(|| tracing::field::debug(fields));
    let action = action.name();
    match outcome {
        Ok(outcome) => tracing::info!(action, target, changes, user, %from, outcome, "an action was done"),
        Err(failure) => {
            tracing::warn!(action, target, changes, user, %from, cause = failure.cause(), "an action failed")
        }
    }
}

async fn perform(client: &Client, action: &Action, fields: &[(String, String)]) -> Result<String, Failure> {
    let changes = match action {
        Action::Job(Change::Update, _) | Action::Jobs(Change::Update, _) => changes::read(fields)?,
        _ => JobChanges::new(),
    };
    within(TIME_LIMIT, call(client, action, changes)).await?.map_err(Failure::refused)
}

/// What was done, or why the database did nothing.
async fn call(client: &Client, action: &Action, changes: JobChanges) -> crate::Result<Result<String, String>> {
    let jobs = |verb: &str, jobs: u64| format!("{verb} {}.", counted(jobs, "job"));
    Ok(Ok(match action {
        Action::Job(change, job) => return change_one(client, *change, *job, changes).await,
        Action::Jobs(Change::Retry, filter) => jobs("Retried", client.retry_jobs(filter.clone()).await?),
        Action::Jobs(Change::Update, filter) => jobs("Updated", client.update_jobs(filter.clone(), changes).await?),
        Action::Jobs(Change::Cancel, filter) => jobs("Cancelled", client.cancel_jobs(filter.clone()).await?),
        Action::CancelBatch(name) => jobs("Cancelled", client.cancel_batch(name).await?),
        Action::RetryBatch(name) => jobs("Retried", client.retry_batch(name).await?),
        Action::PauseQueue(name) => {
            client.pause_queue(name).await?;
            format!("Paused the queue {name}. Its running jobs go on.")
        }
        Action::ResumeQueue(name) => {
            client.resume_queue(name).await?;
            format!("Resumed the queue {name}.")
        }
        Action::DrainWorker(name) => {
            client.drain_worker(name).await?;
            format!("Draining the worker {name}. It finishes any jobs that it holds, and gets no more.")
        }
        Action::ResumeWorker(name) => {
            client.resume_worker(name).await?;
            format!("Resumed the worker {name}.")
        }
        Action::EvictWorker(name) => {
            client.evict_worker(name).await?;
            format!("Evicted the worker {name}.")
        }
    }))
}

async fn change_one(
    client: &Client,
    change: Change,
    job: JobId,
    changes: JobChanges,
) -> crate::Result<Result<String, String>> {
    Ok(match change {
        Change::Retry if client.retry(job).await? => Ok(format!("Retried job #{job}.")),
        Change::Update if client.update_job(job, changes).await? => Ok(format!("Updated job #{job}.")),
        Change::Cancel if client.cancel(job).await? => {
            let runs_on = client.job(job).await.is_ok_and(|job| !job.state.is_final());
            Ok(format!("Cancelled job #{job}.{}", if runs_on { " Its worker is told to stop it." } else { "" }))
        }
        Change::Retry => {
            Err(client.explain_retry(job).await?.unwrap_or_else(|| format!("job {job} has just changed; try again")))
        }
        Change::Update => Err(format!("job {job} runs or has ended, and only a job that waits can be updated")),
        Change::Cancel => Err(format!("job {job} has already ended")),
    })
}
