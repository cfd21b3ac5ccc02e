//! One daemon or service: how far its roll-out is, its copies, and its definition.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    daemons::{self, of_wanted},
    request::{Rendered, ValidQuery},
};
use crate::{
    client::fleet::ListedCopy,
    text::{duration, optional, pairs, shortened, unless},
    views::{CopyState, Daemon},
    web::dashboard::{
        failure::Failure,
        parts::{
            age,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            sentences::with_command,
            widgets::{self, badge, fact, facts, heading, key, meter, nothing, number, section, text, tile, when},
        },
        source::Source,
    },
};

#[derive(Deserialize)]
pub(super) struct Parameters {
    name: String,
    #[serde(default)]
    page: PageNumber<50>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { name, page }): ValidQuery<Parameters>,
) -> Rendered {
    let (daemons, copies) =
        tokio::try_join!(source.daemons.rows(), source.fleet.copies.rows((name.clone(), page.window())))?;
    let daemon = daemons.iter().find(|daemon| daemon.name == name);
    let daemon = daemon.ok_or_else(|| Failure::not_found_so_far(format!("no daemon is named {name:?}")))?;

    let total = copies.first().map_or(0, |copy| copy.total);
    let list = html! {
        @if copies.is_empty() { (nothing("There is no copy to show.")) } @else { (table(&copies)) }
        (page.links("copies", total, |page| links::address("daemon", [("name", &*name), ("page", page)])))
    };
    let aside = html! { (age::of_oldest([source.daemons.age()])) span { "defined " (when(daemon.updated_at)) } };
    let content = html! {
        (heading(html! { (text(&name)) " " (badge(daemon.status.as_str())) }, aside))
        @if let (Some(reason), Some(detail)) = (&daemon.reason, &daemon.detail) {
            p.panel.hold-up { (badge(reason)) " " (with_command(&shortened(detail, 2000))) }
        }
        (tiles(daemon))
        (section("Copies", "", list))
        (section("Definition", "", definition(daemon)))
    };
    Ok(Page::new(Tab::Daemons, name, content))
}

fn tiles(daemon: &Daemon) -> Markup {
    let progress =
        |name, copies: u64| tile(name, of_wanted(copies, daemon), meter(copies as f64, daemon.wanted as f64, None));
    html! {
        div.tiles {
            (progress("Up", daemon.ready))
            (progress("Running as now defined", daemon.running.saturating_sub(daemon.outdated)))
            (tile("Outdated", number(daemon.outdated), "run an earlier definition"))
            (tile("Failing", html! { span.failed[daemon.failing > 0] { (number(daemon.failing)) } }, ""))
            (tile("Restarts", number(daemon.restarts), "of this definition"))
        }
    }
}

fn table(copies: &[ListedCopy]) -> Markup {
    let rows = html! {
        @for ListedCopy { copy, .. } in copies {
            tr id=(key("copy", &copy.worker)) {
                td.name { (links::worker(&copy.worker)) }
                td {
                    (badge(copy.state.as_str()))
                    @if copy.outdated { " " (badge("outdated")) }
                    @if let Some(time) = copy.stop_at.filter(|_| copy.state == CopyState::Leaving) { span.aside { " stops " (when(time)) } }
                }
                td.wraps { (fact(optional(copy.address.as_ref()))) }
                td { (links::job(copy.job_id)) }
                td { a href={ "log?id=" (copy.job_id) } { "Log" } }
                td { (when(copy.started_at)) }
                td.number data-label="restarts" { (number(copy.restarts)) }
                td.note.error { (fact(optional(copy.error.as_ref()))) }
            }
        }
    };
    widgets::table(&["Worker", "State", "Address", "Job", "Log", "Started", "#Restarts", "Last error"], rows)
}

fn definition(daemon: &Daemon) -> Markup {
    facts([
        ("kind", links::kind(&daemon.kind)),
        ("queue", links::queue(&daemon.queue)),
        ("replicas", fact(daemon.replicas.map_or_else(|| "one on every matching worker".to_owned(), number))),
        ("requires", daemons::requires(daemon)),
        ("prefers", fact(optional(daemon.prefers.as_ref().map(pairs)))),
        ("slots", fact(number(daemon.slots))),
        ("resources", fact(optional(daemon.resources.as_ref().map(pairs)))),
        ("up", fact(if daemon.wait_for_ready { "once it says that it is ready" } else { "once it has started" })),
        ("drain delay", fact(unless(duration(daemon.drain_delay), "0s"))),
        ("restart", fact(daemon.restart.as_str())),
        ("payload", fact(daemon.payload.get())),
    ])
}
