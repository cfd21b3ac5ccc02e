//! Says what an action would do, and to how many jobs, before it is done.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};

use super::{Action, Change, changes};
use crate::{
    JobFilter, JobId,
    web::dashboard::{
        failure::Failure,
        pages::request::Rendered,
        parts::{
            layout::Page,
            widgets::{counted, facts, text},
        },
        source::Source,
    },
};

struct Question {
    title: Markup,
    details: Markup,
    /// None if there is nothing to do.
    action: Option<Action>,
}

pub(super) async fn page(State(source): State<Arc<Source>>, asked: Action) -> Rendered {
    let Question { title, details, action } = question(&source, &asked).await?;
    let is_update = matches!(action, Some(Action::Job(Change::Update, _) | Action::Jobs(Change::Update, _)));
    let content = html! {
        form.panel.question method="post" action=[action.as_ref().map(|action| action.address("act"))] {
            h1 #question { (title) }
            (details)
            @if is_update { (changes::fields()) }
            p.error role="alert" {}
            div.controls {
                a.button href=(asked.way_back()) data-closes { "Go back" }
                @if let Some(action) = action { button.primary.danger[action.loses_work()] { (consent(&action)) } }
            }
        }
    };
    Ok(Page::without_tab(asked.label(), content).still())
}

/// "Cancel" alone would read as the way out of the dialog.
fn consent(action: &Action) -> &'static str {
    match action {
        Action::Job(Change::Cancel, _) => "Cancel the job",
        Action::CancelBatch(_) => "Cancel the batch",
        other => other.label(),
    }
}

async fn question(source: &Source, action: &Action) -> Result<Question, Failure> {
    let (title, details) = match action {
        Action::Jobs(change, filter) => return about_many(source, *change, filter).await,
        Action::Job(change, id) => (html! { (change.verb()) " job #" (id) "?" }, effect(*change)),
        Action::CancelBatch(name) | Action::RetryBatch(name) => {
            let batch = source.search(|client| async move { client.batch(name).await }).await?;
            let (change, jobs, which) = match action {
                Action::CancelBatch(_) => (Change::Cancel, batch.waiting + batch.running, ""),
                _ => (Change::Retry, batch.ended() - batch.completed, "These failed, expired or were cancelled. "),
            };
            let title = html! { (change.verb()) " " (counted(jobs, "job")) " of the batch " (text(name)) "?" };
            let details = html! { p { (which) (effect(change)) } };
            return Ok(Question { title, details, action: (jobs > 0).then(|| action.clone()) });
        }
        Action::EvictWorker(name) => {
            let effect = "Its attempts count as lost, and their jobs run elsewhere if they have attempts left. If the \
                          worker is alive, it registers again. To let its jobs finish, drain it instead.";
            (html! { "Evict the worker " (text(name)) "?" }, effect)
        }
        other => (html! { (other.label()) " " (text(&other.target())) "?" }, ""),
    };
    Ok(Question { title, details: html! { p { (details) } }, action: Some(action.clone()) })
}

async fn about_many(source: &Source, change: Change, filter: &JobFilter) -> Result<Question, Failure> {
    let (jobs, newest) =
        source.search(|client| async move { client.count_to_change(filter, change.states()).await }).await?;
    let states: Vec<&str> = change.states().iter().map(|state| state.as_str()).collect();
    let conditions = filter.conditions().iter().map(|(name, value)| {
        (name.replace('_', " "), text(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    });
    let states = (!filter.conditions().contains_key("state")).then(|| ("state".to_owned(), text(&states.join(", "))));
    let conditions = facts(conditions.chain(states));
    let Some(newest) = newest else {
        let title = html! { "No job to " (change.verb().to_lowercase()) };
        return Ok(Question { title, details: conditions, action: None });
    };
    // Jobs that are enqueued while the reader thinks were not counted, and are spared.
    let counted_only = filter.clone().before(JobId::from(i64::from(newest).saturating_add(1)));
    Ok(Question {
        title: html! { (change.verb()) " " (counted(jobs, "job")) "?" },
        details: html! { (conditions) p { (effect(change)) " Jobs that are enqueued from now on are left alone." } },
        action: Some(Action::Jobs(change, counted_only)),
    })
}

fn effect(change: Change) -> &'static str {
    match change {
        Change::Retry => "A job is queued again with all its attempts, and keeps its id and history.",
        Change::Update => "Only a job that waits is changed. An empty field keeps what it has.",
        Change::Cancel => "A job that waits ends now, and one that runs is told to stop. It can be retried later.",
    }
}
