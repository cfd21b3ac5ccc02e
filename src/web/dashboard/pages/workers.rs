//! The fleet, to search and page through.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    text::count,
    views::{Worker, WorkerStatus},
    web::dashboard::{
        parts::{
            fleet_map,
            layout::{Page, Tab},
            links,
            pager::Pager,
            widgets::{choice, nothing, number, section, text_field},
            worker_card,
        },
        source::Source,
    },
};

const PAGE: usize = 60;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    search: String,
    pool: String,
    status: String,
    page: usize,
}

pub(super) async fn page(State(source): State<Arc<Source>>, ValidQuery(filter): ValidQuery<Filter>) -> Rendered {
    let status = if filter.status.is_empty() { None } else { Some(filter.status.parse::<WorkerStatus>()?) };
    let (workers, search) = (source.workers.rows().await?, filter.search.trim().to_lowercase());
    let found: Vec<&Worker> = workers
        .iter()
        .filter(|worker| match &status {
            Some(status) => worker.status == *status,
            // Workers that are gone would crowd out the fleet, so they show only when looked for.
            None => worker.status != WorkerStatus::Offline || !search.is_empty(),
        })
        .filter(|worker| (filter.pool.is_empty() || worker.pool == filter.pool) && mentions(worker, &search))
        .collect();

    let filters = [("search", &*filter.search), ("pool", &filter.pool), ("status", &filter.status)];
    let pager = Pager::new(&found, PAGE, filter.page);
    let (held, slots) = fleet_map::slots(&found);
    let summary =
        format!("{}, {} of {} slots in use", count(found.len() as u64, "worker"), number(held), number(slots));
    let content = html! {
        form.filters action="workers" {
            (text_field("search", "Name, label or kind", &filter.search))
            (text_field("pool", "Pool", &filter.pool))
            (choice("status", "Status", WorkerStatus::WORDS, &filter.status))
            button { "Filter" }
        }
        @if found.is_empty() { (nothing("No worker matches.")) }
        @if found.len() > PAGE { (fleet_map::map(&found, |position| address_of(position, &filters))) }
        (worker_card::grid(pager.shown.iter().copied()))
        (pager.links("workers", &filters))
    };
    Ok(Page::new(Tab::Workers, "Workers", section("Workers", summary, content)))
}

/// The page that has the worker at `position` of those that meet `filters`.
pub(super) fn address_of(position: usize, filters: &[(&str, &str)]) -> String {
    let page = (position / PAGE + 1).to_string();
    links::address("workers", filters.iter().copied().chain([("page", &*page)]))
}

fn mentions(worker: &Worker, search: &str) -> bool {
    let has = |text: &String| text.to_lowercase().contains(search);
    has(&worker.name)
        || worker.kinds.iter().any(has)
        || worker.labels.iter().any(|(key, value)| has(&format!("{key}={value}")))
}
