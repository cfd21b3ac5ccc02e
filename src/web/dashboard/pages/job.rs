//! One job: why it is where it is, what it asked for, its attempts and the end of its log.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, Render, html};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::request::{Rendered, ValidQuery};
use crate::{
    JobId, JobState,
    text::{LOG_END_BYTES, devices, gist, last_lines, moment, optional, options, shortened, took},
    views::{Attempt, Explanation, Job, LogChunk},
    web::dashboard::{
        parts::{
            demand::advice,
            layout::{Page, Tab},
            links,
            widgets::{badge, excerpt, facts, nothing, number, section, table, when},
        },
        source::Source,
    },
};

const MOST_ATTEMPTS: usize = 100;
const LINKED_OPTIONS: [&str; 3] = ["depends on", "batch", "after batch"];
const MOST_PARENTS: usize = 50;
const LOG_LINES: usize = 25;

#[derive(Deserialize)]
pub(super) struct Parameters {
    id: JobId,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { id }): ValidQuery<Parameters>,
) -> Rendered {
    let (job, explanation, attempts, log) = source
        .search(|client| async move {
            let (job, explanation) = (client.job(id).await?, client.explain(id).await?);
            Ok((job, explanation, client.attempts(id).await?, client.log_end(id, LOG_END_BYTES).await?))
        })
        .await?;
    let asked_for = options(&job).into_iter().filter(|(name, _)| !LINKED_OPTIONS.contains(&name.as_str()));
    let content = html! {
        h1 { "#" (id) " " span { (job.kind) } " " (badge(job.state.as_str())) }
        (explained(&job, &explanation))
        div.columns { (identity(&job)) (facts(asked_for.map(|(name, value)| (name, shortened(&value, 2000))))) }
        (history(&attempts))
        (log_end(id, &log))
        (contents(&job))
    };
    Ok(Page::new(Tab::Jobs, format!("Job {id}"), content))
}

fn explained(job: &Job, Explanation { reason, detail, remedy, .. }: &Explanation) -> Markup {
    html! {
        div.panel.explanation {
            p { @if reason.as_str() != job.state.as_str() { (badge(reason.as_str())) " " } (shortened(detail, 2000)) }
            (advice(remedy.as_deref()))
        }
    }
}

fn identity(job: &Job) -> Markup {
    let parents = job.depends_on.as_deref().unwrap_or_default();
    let depends_on = html! {
        @for &parent in parents.iter().take(MOST_PARENTS) { (links::job(parent)) " " }
        @if parents.len() > MOST_PARENTS { "and " (number(parents.len() - MOST_PARENTS)) " more" }
    };
    let batch = |name: &Option<String>| name.as_deref().map(|name| links::jobs_with("batch", name)).unwrap_or_default();
    facts([
        ("kind", links::jobs_with("kind", &job.kind)),
        ("queue", links::jobs_with("queue", &job.queue)),
        ("tenant", job.tenant.as_deref().map(|tenant| links::jobs_with("tenant", tenant)).unwrap_or_default()),
        ("worker", job.worker.as_deref().map(links::worker).unwrap_or_default()),
        ("daemon", optional(job.daemon.as_ref()).render()),
        ("batch", batch(&job.batch)),
        ("depends on", depends_on),
        ("after batch", batch(&job.after_batch)),
        (
            "cancel",
            optional((job.cancel_requested && job.state != JobState::Cancelled).then_some("requested")).render(),
        ),
        ("progress", optional(job.progress.as_ref().map(|progress| shortened(progress.get(), 2000))).render()),
        ("exit status", optional(job.exit_status).render()),
        ("created", moment(job.created_at).render()),
        ("due", moment(job.run_at).render()),
        ("finished", optional(job.finished_at.map(moment)).render()),
    ])
}

fn history(attempts: &[Attempt]) -> Markup {
    if attempts.is_empty() {
        return section("Attempts", "", nothing("It has not been assigned."));
    }
    let latest = &attempts[attempts.len().saturating_sub(MOST_ATTEMPTS)..];
    let cut =
        html! { @if latest.len() < attempts.len() { "the last " (latest.len()) " of " (number(attempts.len())) } };
    let rows = html! { @for attempt in latest { (row(attempt)) } };
    section("Attempts", cut, table(&["Attempt", "Outcome", "Worker", "Devices", "Started", "#Took", "Error"], rows))
}

fn row(attempt: &Attempt) -> Markup {
    html! {
        tr {
            td { (attempt.attempt) @if let Some(member) = attempt.member { span.aside { " member " (member) } } }
            td {
                @match (&attempt.outcome, &attempt.stop) {
                    (Some(outcome), _) => (badge(outcome.as_str())),
                    (None, Some(reason)) => { (badge("stopping")) " " (reason) },
                    (None, None) => (badge("running")),
                }
                @if let Some(job) = attempt.preempted_by { span.aside { " by " (links::job(job)) } }
                @if let Some(status) = attempt.exit_status { span.aside { " exit " (status) } }
            }
            td.name { (links::worker(&attempt.worker)) }
            td.name { (shortened(&devices(&attempt.devices), 200)) }
            td { (when(attempt.assigned_at)) }
            td.number { (took(attempt)) }
            td.error {
                @if let Some(error) = &attempt.error {
                    @let gist = gist(Some(error));
                    @if gist == error.trim() { (gist) } @else { details { summary { (gist) } pre { (error) } } }
                }
            }
        }
    }
}

fn log_end(job: JobId, log: &[LogChunk]) -> Markup {
    let Some(last) = log.last() else { return Markup::default() };
    let aside = html! { "the end of attempt " (last.attempt) "; see it all with " code { "slotwise logs " (job) } };
    section("Log", aside, html! { pre.panel { (last_lines(log, LOG_LINES).join("\n")) } })
}

/// JSON is shown as Postgres wrote it: to parse it for indenting would round its numbers.
fn contents(job: &Job) -> Markup {
    let contents = [
        ("Payload", Some(job.payload.get())),
        ("Metadata", job.metadata.as_deref().map(RawValue::get)),
        ("Result", job.result.as_deref().map(RawValue::get)),
        ("Error", job.error.as_deref()),
    ];
    let command = format!("slotwise job {} --json", job.id);
    html! { @for (title, text) in contents { @if let Some(text) = text { (section(title, "", excerpt(text, &command))) } } }
}
