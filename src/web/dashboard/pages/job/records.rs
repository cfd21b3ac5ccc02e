//! What a job was given, and what it wrote: its error, log, checkpoints and values.

use maud::{Markup, html};

use super::anchored;
use crate::{
    JobId,
    client::job_pages::{CheckpointRow, Excerpt, JobDetails, Listed, LogPart},
    text::shortened,
    views::Job,
    web::dashboard::parts::{
        links,
        log_lines::{self, Anchor},
        widgets::{key, lines, number, table, text},
    },
};

const ERROR_CHARACTERS: usize = 8000;
const LOG_BYTES_ON_PAGE: usize = 12_000;

pub(super) fn error(job: &Job) -> Markup {
    let Some(error) = &job.error else { return Markup::default() };
    let start = shortened(error, ERROR_CHARACTERS);
    let aside = html! { @if start != *error { a href={ "value?id=" (job.id) "&of=error" } { "See all of it" } } };
    let title = if job.state.is_final() { "Error" } else { "Last error" };
    anchored("error", title, aside, html! { pre.panel tabindex="0" { (lines(&start)) } })
}

pub(super) fn log_end(job: JobId, log: &LogPart) -> Markup {
    let Some(attempt) = log.attempt else { return Markup::default() };
    let shown = log_lines::select(log, Anchor::End, "", LOG_BYTES_ON_PAGE, |_| None);
    let aside = html! {
        @if shown.next.is_some() { "the end of " } "attempt " (attempt) " "
        a.button href={ "log?id=" (job) } { "Search and download" }
    };
    anchored("log", "Log", aside, log_lines::panel(&shown.lines, Anchor::End))
}

pub(super) fn checkpoints(job: JobId, saved: &Listed<CheckpointRow>, pages: Markup) -> Markup {
    let id = job.to_string();
    let rows = html! {
        @for CheckpointRow { name, value } in &saved.rows {
            tr id=(key("checkpoint", name)) {
                td.name { (links::to(links::address("value", [("id", &*id), ("of", "checkpoint"), ("name", name)]), name)) }
                td.note {
                    @match &value.start {
                        Some(start) => code { (text(start)) @if !value.is_whole { "…" } },
                        None => span.aside { "Too large to show here. Its name leads to it." },
                    }
                }
            }
        }
    };
    let content = html! { div.checkpoints { (table(&["Name", "Value"], rows)) } (pages) };
    html! { @if saved.total > 0 { (anchored("checkpoints", "Checkpoints", number(saved.total), content)) } }
}

/// JSON is shown as Postgres wrote it: to parse it for indenting would round its numbers.
pub(super) fn values(job: JobId, details: &JobDetails) -> Markup {
    let values = [
        ("payload", "Payload", &details.payload),
        ("metadata", "Metadata", &details.metadata),
        ("result", "Result", &details.result),
    ];
    html! {
        @for (column, title, value) in values {
            @if let Some(Excerpt { start, is_whole }) = value {
                @let aside = html! { @if !*is_whole { a href={ "value?id=" (job) "&of=" (column) } { "See all of it" } } };
                (anchored(column, title, aside, html! {
                    @match start {
                        Some(start) => pre.panel tabindex="0" { (lines(start)) @if !*is_whole { "…" } },
                        None => p.nothing { "It is too large to show here." },
                    }
                }))
            }
        }
    }
}
