//! Every batch, and how far it is.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    client::job_pages::BatchProgress,
    web::dashboard::{
        parts::{
            age,
            batch_progress::{bar, share_ended, state, time_left},
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            widgets::{empty, heading, key, nothing, number, table, text_field, when},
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
    ValidQuery(Parameters { search, page }): ValidQuery<Parameters>,
) -> Rendered {
    let batches = &source.job_lists.batches.rows((search.clone(), page.window())).await?[0];
    let age = age::of_oldest([source.job_lists.batches.age((search.clone(), page.window()))]);
    let headings = ["Batch", "State", "Progress", "#Jobs", "#Running", "#Failed", "Time left", "Created", "Finished"];
    let content = html! {
        (heading("Batches", html! { (age) @if batches.total > 0 { (number(batches.total)) ", the unfinished first" } }))
        @if batches.total == 0 && search.is_empty() {
            (empty("There are no batches", html! {
                "Jobs that share a name are followed together. Give them one with "
                code { "slotwise enqueue KIND PAYLOAD --batch NAME" } "."
            }))
        } @else {
            form.filters action="batches" { (text_field("search", "Name", &search)) button { "Search" } }
            @if batches.rows.is_empty() {
                (nothing("No batch matches."))
            } @else {
                div.batches { (table(&headings, html! { @for batch in &batches.rows { (row(batch)) } })) }
            }
            (page.links("batches", batches.total, |page| links::address("batches", [("search", &*search), ("page", page)])))
        }
    };
    Ok(Page::new(Tab::Batches, "Batches", content))
}

fn row(progress: &BatchProgress) -> Markup {
    let batch = &progress.batch;
    let failures = links::address("failures", [("batch", &*batch.name)]);
    html! {
        tr id=(key("batch", &batch.name)) {
            td.name { (links::batch(&batch.name)) }
            td { (state(batch)) }
            td.share { div { (bar(batch)) span { (share_ended(batch)) } } }
            td.number data-label="jobs" { (number(batch.total)) }
            td.number data-label="running" { (number(batch.running)) }
            td.number data-label="failed" {
                @if batch.failed > 0 { a.failed href=(failures) { (number(batch.failed)) } } @else { "0" }
            }
            td data-label="time left" { (time_left(progress).unwrap_or_default()) }
            td.time data-label="created" { (when(batch.created_at)) }
            td.time data-label="finished" { @if let Some(time) = batch.finished_at { (when(time)) } }
        }
    }
}
