//! Schedules: when each fires next, and what became of its last job.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::extract::State;
use chrono::{DateTime, Utc};
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    client::job_pages::ScheduleRow,
    text::{duration, shortened},
    web::dashboard::{
        failure::Failure,
        parts::{
            age,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            widgets::{badge, empty, heading, key, nothing, table, text, text_field, when},
        },
        source::Source,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    search: String,
    page: PageNumber<50>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(parameters): ValidQuery<Parameters>,
) -> Rendered {
    let reading = (parameters.search.clone(), parameters.page.window());
    let list = list(&source, parameters).await?;
    let age = age::of_oldest([source.job_lists.schedules.age(reading)]);
    Ok(Page::new(Tab::Schedules, "Schedules", html! { (heading("Schedules", age)) (list) }))
}

pub(super) async fn list(source: &Source, Parameters { search, page }: Parameters) -> Result<Markup, Failure> {
    let schedules = &source.job_lists.schedules.rows((search.clone(), page.window())).await?[0];
    if schedules.total == 0 && search.is_empty() {
        let hint = html! {
            "One enqueues a job at every firing of a cron expression: "
            code { "slotwise put-schedule NAME '0 3 * * *' KIND" }
        };
        return Ok(empty("There are no schedules", hint));
    }
    let rows = html! { @for schedule in &schedules.rows { (row(schedule)) } };
    Ok(html! {
        form.filters action="schedules" { (text_field("search", "Name", &search)) button { "Search" } }
        @if schedules.rows.is_empty() {
            (nothing("No schedule matches."))
        } @else {
            div.schedules { (table(&["Schedule", "Cron", "Next", "Last", "Job"], rows)) }
        }
        (page.links("schedules", schedules.total, |page| links::address("schedules", [("search", &*search), ("page", page)])))
    })
}

fn row(schedule: &ScheduleRow) -> Markup {
    html! {
        tr id=(key("schedule", &schedule.name)) {
            td.name { b { (text(&schedule.name)) } }
            td.name { code { (text(&shortened(&schedule.cron, 200))) } div.aside { (text(&schedule.timezone)) } }
            td.wraps {
                @if let Some(time) = schedule.next_run_at {
                    (schedule.next_local_time.clone().unwrap_or_else(|| time.to_string()))
                    div.aside { (time_until(time)) }
                }
                @if let Some(error) = &schedule.error { div.failed { (text(&shortened(error, 500))) } }
            }
            td.wraps {
                @if let Some(job) = &schedule.last_job { (links::job(job.id)) " " (badge(job.state.as_str())) " " }
                @match schedule.last_run_at { Some(time) => (when(time)), None => span.aside { "It has not fired." } }
                @if let Some(cause) = schedule.last_job.as_ref().and_then(|job| job.cause.as_ref()) { div.failed { (text(cause)) } }
            }
            td.note {
                @if let (Some(kind), Some(queue)) = (&schedule.kind, &schedule.queue) {
                    p { (links::kind(kind)) " in " (links::queue(queue)) }
                }
                @match &schedule.job.start {
                    Some(start) => code.aside { (text(start)) @if !schedule.job.is_whole { "…" } },
                    None => span.aside { "Too large to show. See it with " code { "slotwise schedules --json" } },
                }
            }
        }
    }
}

/// In two units, since `in 1h` could be nearly two.
fn time_until(time: DateTime<Utc>) -> String {
    match (time - DateTime::<Utc>::from(SystemTime::now())).num_seconds() {
        seconds @ 1.. => format!("in {}", duration(Duration::from_secs(seconds.unsigned_abs()))),
        _ => "due now".to_owned(),
    }
}
