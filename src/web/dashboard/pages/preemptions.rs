//! The jobs that were stopped to make room for others.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::web::dashboard::{
    fleet::MOST_PREEMPTIONS,
    parts::{
        age,
        layout::{Page, Tab},
        page_number::PageNumber,
        preemption_table,
        widgets::{heading, nothing, number, text_field},
    },
    source::Source,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    queue: String,
    page: PageNumber<50>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { queue, page }): ValidQuery<Parameters>,
) -> Rendered {
    let all = source.fleet.preemptions.rows().await?;
    let found = preemption_table::of_queue(&all, &queue);
    let shown = page.among(&found);
    let is_cut = all.len() >= usize::from(MOST_PREEMPTIONS);
    let age = age::of_oldest([source.fleet.preemptions.age()]);
    let content = html! {
        (heading("Preemptions", html! { (age) @if is_cut { "Only the " (number(all.len())) " of the newest jobs are read" } }))
        form.filters action="preemptions" { (text_field("queue", "Queue, on either side", &queue)) button { "Filter" } }
        @if found.is_empty() { (nothing("No job was preempted.")) } @else { (preemption_table::table(shown.rows)) }
        (shown.links("preemptions", &[("queue", &queue)]))
    };
    Ok(Page::new(Tab::Teams, "Preemptions", content))
}
