//! Why queued jobs have not started.

use std::sync::Arc;

use axum::extract::State;
use maud::html;

use super::request::Rendered;
use crate::web::dashboard::{
    parts::{
        demand,
        layout::{Page, Tab},
        widgets::section,
    },
    source::Source,
};

const ROWS_A_REASON: usize = 50;

pub(super) async fn page(State(source): State<Arc<Source>>) -> Rendered {
    let reasons = demand::by_reason(&source.demand.rows().await?, ROWS_A_REASON);
    let not_due = html! {
        "Not yet queued: " a href="jobs?state=scheduled" { "scheduled" } ", " a href="jobs?state=blocked" { "blocked" }
    };
    Ok(Page::new(Tab::Waiting, "Waiting", section("Waiting", not_due, html! { div.wide { (reasons) } })))
}
