//! Every daemon, and how many of its copies are up.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    text::{gist, optional, shortened},
    views::Daemon,
    web::dashboard::{
        failure::Failure,
        parts::{
            age,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            widgets::{self, badge, empty, heading, key, meter, number, text},
        },
        source::Source,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    pub(super) page: PageNumber<100>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { page }): ValidQuery<Parameters>,
) -> Rendered {
    let list = list(&source, page).await?;
    let age = age::of_oldest([source.daemons.age()]);
    Ok(Page::new(Tab::Daemons, "Daemons", html! { (heading("Daemons and services", age)) (list) }))
}

pub(super) async fn list(source: &Source, page: PageNumber<100>) -> Result<Markup, Failure> {
    let daemons = source.daemons.rows().await?;
    let shown = page.among(&daemons);
    Ok(html! { (table(shown.rows)) (shown.links("daemons", &[])) })
}

fn table(daemons: &[Daemon]) -> Markup {
    if daemons.is_empty() {
        let hint = html! { "One keeps a job running on every worker that matches it: " code { "slotwise put-daemon agent monitor" } };
        return empty("There is no daemon", hint);
    }
    let rows = html! {
        @for daemon in daemons {
            tr id=(key("daemon", &daemon.name)) {
                td.name { (links::daemon(&daemon.name)) }
                td { (badge(daemon.status.as_str())) }
                td.progress { (meter(daemon.ready as f64, daemon.wanted as f64, None)) (of_wanted(daemon.ready, daemon)) }
                td.number data-label="running" { (number(daemon.running)) }
                td.number data-label="outdated" { (number(daemon.outdated)) }
                td.number.failed[daemon.failing > 0] data-label="failing" { (number(daemon.failing)) }
                td.number data-label="restarts" { (number(daemon.restarts)) }
                td.name { (requires(daemon)) }
                td.note {
                    @if let Some(detail) = &daemon.detail { div { (text(&shortened(detail, 300))) } }
                    div.failed { (text(&gist(daemon.last_error.as_deref()))) }
                }
            }
        }
    };
    widgets::table(
        &["Daemon", "Status", "Up", "#Running", "#Outdated", "#Failing", "#Restarts", "Requires", "Notes"],
        rows,
    )
}

/// Leads to the workers that meet it.
pub(super) fn requires(daemon: &Daemon) -> Markup {
    let selector = optional(daemon.requires.as_ref());
    let shown = shortened(&selector, 200);
    html! {
        @if selector.is_empty() {} @else if shown == selector {
            (links::to(links::address("workers", [("search", &*selector)]), &selector))
        } @else { (text(&shown)) }
    }
}

/// A copy runs until it has stopped, also on a worker that no longer wants it.
pub(super) fn of_wanted(copies: u64, daemon: &Daemon) -> String {
    let (shown, wanted) = (number(copies), number(daemon.wanted));
    if copies > daemon.wanted { format!("{shown} ({wanted} wanted)") } else { format!("{shown} of {wanted}") }
}
