//! A job's attempts, with a row for each member of a gang.

use std::time::SystemTime;

use maud::{Markup, html};

use super::anchored;
use crate::{
    client::job_pages::{AttemptRow, Listed},
    text::{duration, shortened, took},
    views::Attempt,
    web::dashboard::parts::{
        device_units, links,
        widgets::{badge, key, lines, nothing, number, table, text, when},
    },
};

const ERROR_CHARACTERS: usize = 1000;

pub(super) fn section(attempts: &Listed<AttemptRow>, pages: Markup) -> Markup {
    if attempts.total == 0 {
        return anchored("attempts", "Attempts", "", nothing("It has not been assigned."));
    }
    let rows = html! { @for attempt in &attempts.rows { (row(attempt)) } };
    let table = table(&["Attempt", "Outcome", "Worker", "Devices", "Started", "#Took", "Log", "Error"], rows);
    let aside = html! { @if attempts.total > 1 { (number(attempts.total)) ", the latest first" } };
    anchored("attempts", "Attempts", aside, html! { div.attempts { (table) } (pages) })
}

fn row(AttemptRow { attempt, cause, has_log }: &AttemptRow) -> Markup {
    let so_far = || duration(SystemTime::from(attempt.assigned_at).elapsed().unwrap_or_default());
    html! {
        tr id=(key("attempt", attempt.assignment)) {
            td data-label="attempt" { (attempt.attempt) @if let Some(member) = attempt.member { span.aside { " member " (member) } } }
            td {
                @match (&attempt.outcome, &attempt.stop) {
                    (Some(outcome), _) => (badge(outcome.as_str())),
                    (None, Some(reason)) => { (badge("stopping")) " " (reason) },
                    (None, None) => (badge("running")),
                }
                @if let Some(job) = attempt.preempted_by { span.aside { " by " } (links::job(job)) }
                @if let Some(status) = attempt.exit_status { span.aside { " exit " (status) } }
            }
            td.name { (links::worker(&attempt.worker)) }
            td.name { (device_units::held_by(attempt)) }
            td.time { (when(attempt.assigned_at)) }
            td.number data-label="took" { @if attempt.finished_at.is_some() { (took(attempt)) } @else { (so_far()) } }
            td {
                @if *has_log {
                    a href={
                        "log?id=" (attempt.job_id) "&attempt=" (attempt.attempt)
                        @if let Some(member) = attempt.member { "&member=" (member) }
                    } { "log" }
                }
            }
            td.note { @if let (Some(error), Some(cause)) = (&attempt.error, cause) { (error_of(attempt, error, cause)) } }
        }
    }
}

fn error_of(attempt: &Attempt, error: &str, cause: &str) -> Markup {
    let start = shortened(error, ERROR_CHARACTERS);
    html! {
        @if cause == error.trim() {
            span.failed { (text(cause)) }
        } @else {
            details id=(key("error", attempt.assignment)) {
                summary.failed { (text(cause)) }
                pre tabindex="0" { (lines(&start)) }
                @if start != error {
                    a href={ "value?id=" (attempt.job_id) "&of=error&assignment=" (attempt.assignment) } { "See all of it" }
                }
            }
        }
    }
}
