//! Failures by kind and cause.

use maud::{Markup, html};

use super::{
    links,
    widgets::{self, key, number, text, when},
};
use crate::{client::job_pages::FailureGroup, web::dashboard::conditions::Conditions};

/// Each group leads to its jobs that meet `conditions`.
pub(in crate::web::dashboard) fn table(groups: &[FailureGroup], conditions: &Conditions) -> Markup {
    let rows = html! {
        @for group in groups {
            @let of_kind = Conditions { kind: group.kind.clone(), ..conditions.clone() };
            tr id=(key("cause", format_args!("{} {}", group.key, group.kind))) {
                td.note {
                    a.failed href=(of_kind.address("failures", &[("cause", &group.key.to_string())])) {
                        (text(group.cause.as_deref().filter(|cause| !cause.is_empty()).unwrap_or("No error was given")))
                    }
                    @if group.varies { span.aside { " and the like" } }
                }
                td.name { (links::to(of_kind.address("failures", &[]), &group.kind)) }
                td.number data-label="failed" { (number(group.failed)) }
                td.number data-label="retrying" { (number(group.retrying)) }
                td.name { (links::queue(&group.queue)) (others(group.queues)) }
                td.name { @if let Some(worker) = &group.worker { (links::worker(worker)) (others(group.workers)) } }
                td.time data-label="first" { (when(group.first_at)) }
                td.time data-label="last" { (when(group.last_at)) }
            }
        }
    };
    let headings = ["Cause", "Kind", "#Failed", "#Retrying", "Queue", "Worker", "First", "Last"];
    html! { div.causes { (widgets::table(&headings, rows)) } }
}

fn others(in_all: u64) -> Markup {
    html! { @if in_all > 1 { span.aside { " +" (number(in_all - 1)) } } }
}
