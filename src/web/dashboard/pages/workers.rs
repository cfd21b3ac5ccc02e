//! The fleet, to search and page through.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::{
    request::{Rendered, ValidQuery},
    worker_filter::Filter,
};
use crate::{
    client::fleet::Outline,
    web::dashboard::{
        parts::{
            fleet_map,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            widgets::{counted, heading, number, section},
            worker_card,
        },
        source::Source,
    },
};

const PAGE: u32 = 48;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    page: PageNumber<PAGE>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(filter): ValidQuery<Filter>,
    ValidQuery(Parameters { page }): ValidQuery<Parameters>,
) -> Rendered {
    let (all, matches) = tokio::try_join!(source.fleet.outline.rows(), filter.search(&source))?;
    let found = filter.apply(&matches, all.iter())?;
    let shown = page.among(&found);
    let cards = worker_card::grid(&source, shown.rows).await?;

    let online: Vec<&Outline> = found.iter().copied().filter(|worker| worker.is_online()).collect();
    let (held, slots) = fleet_map::slots(&online);
    let summary = html! {
        (fleet_map::troubles(&found, |status| filter.with_status("workers", status)))
        (number(held)) " of " (number(slots)) " slots in use"
    };
    let list = html! {
        @if online.len() > PAGE as usize { (fleet_map::map(&online, |position| address_of(position, &filter.parameters()))) }
        (cards)
        (shown.links("workers", &filter.parameters()))
    };
    let content = html! {
        (heading("Workers", filter.age(&source)))
        @if all.is_empty() { (worker_card::none_online()) } @else {
            (filter.form("workers"))
            @if found.is_empty() { (matches.none()) } @else {
                (section(&counted(found.len() as u64, "worker"), summary, list))
            }
        }
    };
    Ok(Page::new(Tab::Workers, "Workers", content))
}

/// The page that has the worker at `position` of those that meet `filters`.
pub(super) fn address_of(position: usize, filters: &[(&str, &str)]) -> String {
    let page = (position / PAGE as usize + 1).to_string();
    links::address("workers", filters.iter().copied().chain([("page", &*page)]))
}
