//! The attempts of one worker.

use maud::{Markup, html};

use super::{
    device_units, links,
    widgets::{self, badge, key, text, when},
};
use crate::{
    client::fleet::{AttemptList, WorkerAttempt},
    text::duration,
    views::Attempt,
};

pub fn table(list: AttemptList, attempts: &[WorkerAttempt]) -> Markup {
    let has_devices = attempts.iter().any(|row| !row.attempt.devices.is_empty());
    let rows = html! {
        @for WorkerAttempt { attempt, cause, kind, queue } in attempts {
            tr id=(key(list.as_str(), attempt.assignment)) {
                td { (links::job(attempt.job_id)) @if let Some(member) = attempt.member { span.aside { " member " (member) } } }
                td { (state(attempt)) }
                td.name { (links::kind(kind)) }
                td.name { (links::queue(queue)) }
                td.number data-label="attempt" { (attempt.attempt) }
                @if has_devices { td.name { (device_units::held_by(attempt)) } }
                td { (when(attempt.finished_at.unwrap_or(attempt.assigned_at))) }
                @if let Some(finished) = attempt.finished_at {
                    td.number data-label="took" { (duration((finished - attempt.assigned_at).to_std().unwrap_or_default())) }
                }
                @if list == AttemptList::Unsuccessful {
                    td.note.error {
                        @if let Some(job) = attempt.preempted_by { p { "to make room for " (links::job(job)) } }
                        @if let Some(cause) = cause { (text(cause)) }
                    }
                }
            }
        }
    };
    let last: &[&str] = match list {
        AttemptList::Running => &["Started"],
        AttemptList::Unsuccessful => &["Ended", "#Took", "Cause"],
        AttemptList::Completed => &["Ended", "#Took"],
    };
    let devices: &[&str] = if has_devices { &["Devices"] } else { &[] };
    widgets::table(&[&["Job", "State", "Kind", "Queue", "#Attempt"], devices, last].concat(), rows)
}

fn state(attempt: &Attempt) -> Markup {
    match (&attempt.outcome, &attempt.stop) {
        (Some(outcome), _) => badge(outcome.as_str()),
        (None, Some(reason)) => html! { (badge("stopping")) span.aside { " " (reason) } },
        (None, None) => badge("running"),
    }
}
