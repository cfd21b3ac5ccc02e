//! One worker: what it has, what it runs, and how its attempts ended.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    client::fleet::{AttemptList, AttemptPage, Portrait},
    text::{amounts, duration, optional, shortened, unless},
    views::WorkerStatus,
    web::dashboard::{
        failure::Failure,
        parts::{
            age, attempt_table, device_units,
            layout::{Page, Tab},
            links,
            widgets::{badge, fact, facts, heading, nothing, number, section, text, when},
            worker_card,
        },
        source::Source,
    },
};

const MOST_RESOURCES: usize = 100;
const MOST_UNITS: usize = 128;
const MOST_HOLDERS: usize = 10;
const MOST_LINKS: usize = 100;

/// With where each list of attempts starts.
#[derive(Deserialize)]
pub(super) struct Parameters {
    name: String,
    #[serde(default)]
    running: i64,
    #[serde(default)]
    unsuccessful: i64,
    #[serde(default)]
    completed: i64,
}

pub(super) async fn page(State(source): State<Arc<Source>>, ValidQuery(asked): ValidQuery<Parameters>) -> Rendered {
    let name = &asked.name;
    let read = |list, start: i64| source.fleet.attempts.rows((name.clone(), list, start.max(0)));
    let (portraits, running, unsuccessful, completed) = tokio::try_join!(
        source.fleet.portraits.rows(vec![name.clone()]),
        read(AttemptList::Running, asked.running),
        read(AttemptList::Unsuccessful, asked.unsuccessful),
        read(AttemptList::Completed, asked.completed),
    )?;
    let (running, unsuccessful, completed) = (&running[0], &unsuccessful[0], &completed[0]);
    // Its jobs outlast a worker, and lead here.
    let portrait = portraits.first();
    if portrait.is_none() && unsuccessful.attempts.is_empty() && completed.attempts.is_empty() && asked.completed == 0 {
        return Err(Failure::not_found(format!("no worker is named {name:?}; one is forgotten after a day offline")));
    }

    let to = |page: &str, words: &str| links::to(links::address(page, [("worker", &**name)]), words);
    let unsuccessful = list(name, AttemptList::Unsuccessful, asked.unsuccessful, unsuccessful);
    let content = html! {
        @if let Some(portrait) = portrait { (about(&source, portrait)) } @else {
            (heading(html! { (text(name)) " " (badge("offline")) }, "It was forgotten after a day offline."))
        }
        (section("Running", to("jobs", "All its jobs"), list(name, AttemptList::Running, asked.running, running)))
        (section("Did not complete", to("failures", "Its failures by cause"), unsuccessful))
        (section("Completed", "", list(name, AttemptList::Completed, asked.completed, completed)))
    };
    Ok(Page::new(Tab::Workers, name, content))
}

fn about(source: &Source, portrait: &Portrait) -> Markup {
    let Portrait { worker, units, .. } = portrait;
    let age = age::of_oldest([source.fleet.portraits.age(vec![worker.name.clone()])]);
    let title = html! {
        (text(&worker.name)) " " (badge(worker.status.as_str()))
        @if portrait.drained && worker.status != WorkerStatus::Draining { " " (badge("drained")) }
    };
    let aside = html! { (age) span { (worker_card::ending(portrait)) } (source.controls.worker(portrait)) };
    html! {
        (heading(title, aside))
        div.columns {
            div.panel.worker data-status=(worker.status) { (worker_card::capacity(portrait, MOST_RESOURCES)) }
            (details(portrait))
        }
        @if !units.is_empty() { (section("Devices", "", device_units::grid(units, MOST_UNITS, MOST_HOLDERS))) }
    }
}

fn list(name: &str, list: AttemptList, start: i64, page: &AttemptPage) -> Markup {
    let from = |start: Option<i64>| links::address("worker", [("name", name), (list.as_str(), &optional(start))]);
    let none = match list {
        AttemptList::Running => "It runs nothing.",
        AttemptList::Unsuccessful => "No attempt has failed, or was lost or stopped here.",
        AttemptList::Completed if page.next.is_some() => {
            "It completed none of these 100,000 jobs. Next has older ones."
        }
        AttemptList::Completed => "It has completed no job that is still kept.",
    };
    html! {
        @if page.attempts.is_empty() { (nothing(none)) } @else { (attempt_table::table(list, &page.attempts)) }
        @if start > 0 || page.next.is_some() {
            nav.pager aria-label={ "Pages of " (list.as_str()) " attempts" } {
                @if start > 0 { a href=(from(None)) { "First" } }
                @if page.next.is_some() { a rel="next" href=(from(page.next)) { "Next" } }
            }
        }
    }
}

fn details(Portrait { worker, .. }: &Portrait) -> Markup {
    let labels = worker.labels.iter().map(|(key, value)| {
        let pair = shortened(&format!("{key}={value}"), 300);
        links::to(links::address("workers", [("search", &*pair)]), &pair)
    });
    let queues = worker.queues.as_ref().map(|names| listed(names.iter().map(|name| links::queue(name))));
    let [running, completed, failed] = [worker.running.into(), worker.completed, worker.failed].map(number);
    facts([
        ("pool", links::pool(&worker.pool)),
        ("kinds", listed(worker.kinds.iter().map(|kind| links::kind(kind)))),
        ("queues", queues.unwrap_or_else(|| fact("all"))),
        ("labels", listed(labels)),
        ("measured use", fact(optional(worker.usage.as_ref().map(amounts)))),
        ("host", fact(optional(worker.host.as_ref()))),
        ("address", fact(optional(worker.address.as_ref()))),
        ("extra slots", fact(unless(worker.prefetch, 0))),
        ("time to stop", fact(optional(worker.kill_after.map(duration)))),
        ("registered", when(worker.registered_at)),
        ("last heartbeat", when(worker.last_heartbeat)),
        ("attempts", fact(format!("{running} running, {completed} completed, {failed} failed"))),
        ("metadata", fact(optional(worker.metadata.as_ref()))),
    ])
}

fn listed(links: impl ExactSizeIterator<Item = Markup>) -> Markup {
    let hidden = links.len().saturating_sub(MOST_LINKS);
    html! {
        @for (index, link) in links.take(MOST_LINKS).enumerate() { @if index > 0 { ", " } (link) }
        @if hidden > 0 { " and " (number(hidden)) " more" }
    }
}
