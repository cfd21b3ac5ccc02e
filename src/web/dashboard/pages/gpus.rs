//! Each GPU, or unit of another device, and who holds it.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    request::{Rendered, ValidQuery},
    worker_filter::Filter,
};
use crate::{
    client::fleet::{Outline, Portrait},
    text::{pairs, quantity, shortened},
    web::dashboard::{
        parts::{
            device_units,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            widgets::{badge, counted, empty, heading, key, number, text},
        },
        source::Source,
    },
};

const MOST_UNITS: usize = 16;
const MOST_HOLDERS: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    page: PageNumber<20>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(filter): ValidQuery<Filter>,
    ValidQuery(Parameters { page }): ValidQuery<Parameters>,
) -> Rendered {
    let (outline, matches) = tokio::try_join!(source.fleet.outline.rows(), filter.search(&source))?;
    let all: Vec<&Outline> = outline.iter().filter(|worker| worker.has_devices && worker.is_online()).collect();
    let found = filter.apply(&matches, all.iter().copied())?;
    let shown = page.among(&found);
    let names: Vec<String> = shown.rows.iter().map(|worker| worker.name.clone()).collect();
    let portraits = source.fleet.portraits.rows(names).await?;

    let gpus: u64 = found.iter().map(|worker| u64::from(worker.gpus)).sum();
    let summary = html! {
        (filter.age(&source))
        @if gpus > 0 { span { (counted(gpus, "GPU")) " on " (counted(found.len() as u64, "worker")) } }
    };
    let hint =
        html! { "Declare them with " code { "slotwise worker --kind train --device gpu=0,1 -- python train.py" } };
    let content = html! {
        (heading("GPUs", summary))
        @if all.is_empty() { (empty("No worker that is online has a GPU or another device", hint)) } @else {
            (filter.form("gpus"))
            @if found.is_empty() { (matches.none()) }
            @for portrait in portraits.iter() { (machine(portrait)) }
            (shown.links("gpus", &filter.parameters()))
        }
    };
    Ok(Page::new(Tab::Gpus, "GPUs", content))
}

fn machine(Portrait { worker, units, .. }: &Portrait) -> Markup {
    let free = units.iter().fold(0.0, |sum, unit| sum + unit.free);
    html! {
        article.panel.machine id=(key("worker", &worker.name)) data-status=(worker.status) {
            header {
                h2.name { (links::worker(&worker.name)) }
                (badge(worker.status.as_str()))
                span.aside.name { (text(&shortened(&pairs(&worker.labels), 200))) }
                span.aside { (quantity(free)) " of " (number(units.len())) " free" }
            }
            (device_units::grid(units, MOST_UNITS, MOST_HOLDERS))
        }
    }
}
