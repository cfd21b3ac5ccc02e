//! Why queued jobs have not started.

use std::sync::Arc;

use axum::extract::State;
use indexmap::IndexMap;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    text::{duration, needs, shortened},
    web::dashboard::{
        parts::{
            age,
            demand::advice,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            sentences::with_links,
            widgets::{badge, empty, heading, key, nothing, number, switch, table, text, text_field},
        },
        source::Source,
        waiting::Waiting,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    reason: String,
    queue: String,
    kind: String,
    page: PageNumber<50>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { reason, queue, kind, page }): ValidQuery<Parameters>,
) -> Rendered {
    let all = source.demand.rows().await?;
    let is = |value: &str, wanted: &str| wanted.is_empty() || value == wanted;
    let mut groups: Vec<&Waiting> =
        all.iter().filter(|row| is(&row.demand.queue, &queue) && is(&row.demand.kind, &kind)).collect();
    let reasons = jobs_by_reason(&groups).into_iter().map(|(word, jobs)| {
        let name = html! { (if word.is_empty() { "All" } else { word }) " " b { (number(jobs)) } };
        (name, links::address("waiting", [("reason", word), ("queue", &queue), ("kind", &kind)]), word == reason)
    });
    let reasons = switch("Reason", reasons);
    groups.retain(|row| is(row.demand.reason.as_str(), &reason));
    let shown = page.among(&groups);

    let in_state = |state: &str| html! { a href=(links::address("jobs", [("state", state), ("queue", &queue), ("kind", &kind)])) { (state) } };
    let headings = ["#Jobs", "Reason", "Kind", "Queue", "Longest wait", "Why, and what to do"];
    let age = age::of_oldest([source.demand.age()]);
    let content = html! {
        (heading("Waiting", html! { (age) p { "Not yet queued: " (in_state("scheduled")) ", " (in_state("blocked")) } }))
        @if all.is_empty() {
            (empty("No job waits for a worker", "Queued jobs are grouped here by what they need and why they wait."))
        } @else {
            form.filters action="waiting" {
                (text_field("queue", "Queue", &queue))
                (text_field("kind", "Kind", &kind))
                @if !reason.is_empty() { input type="hidden" name="reason" value=(reason); }
                button { "Filter" }
            }
            div.summary { (reasons) }
            @if groups.is_empty() {
                (nothing("No waiting job matches."))
            } @else {
                div.demand { (table(&headings, html! { @for group in shown.rows { (row(group)) } })) }
            }
            (shown.links("waiting", &[("reason", &reason), ("queue", &queue), ("kind", &kind)]))
        }
    };
    Ok(Page::new(Tab::Waiting, "Waiting", content))
}

/// The empty reason is first, and stands for all.
fn jobs_by_reason<'a>(groups: &[&'a Waiting]) -> IndexMap<&'a str, u64> {
    let mut jobs = IndexMap::from([("", 0)]);
    for Waiting { demand, .. } in groups {
        jobs[0] += demand.waiting;
        *jobs.entry(demand.reason.as_str()).or_default() += demand.waiting;
    }
    jobs
}

fn row(Waiting { demand, remedy }: &Waiting) -> Markup {
    let jobs = links::address("jobs", [("state", "queued"), ("queue", &demand.queue), ("kind", &demand.kind)]);
    let needs = needs(demand);
    let group = (&demand.queue, &demand.kind, &needs, demand.gang_spread, demand.reason.as_str());
    html! {
        tr id=(key("group", format_args!("{group:?}"))) {
            td.number data-label="jobs" { a href=(jobs) { (number(demand.waiting)) } }
            td { (badge(demand.reason.as_str())) }
            td.name { (links::kind(&demand.kind)) }
            td.name { (links::queue(&demand.queue)) }
            td data-label="longest wait" { (duration(demand.oldest_wait)) }
            td.note {
                p { (with_links(&shortened(&demand.detail, 500))) }
                p.aside {
                    @if !needs.is_empty() { "Each needs " (text(&shortened(&needs, 200))) ". " }
                    "The first is " (links::job(demand.example_job)) "."
                }
                (advice(remedy.as_deref().map(|remedy| shortened(remedy, 2000)).as_deref()))
            }
        }
    }
}
