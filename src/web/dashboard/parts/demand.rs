//! Waiting work, grouped by the reason that it waits.

use std::cmp::Reverse;

use indexmap::IndexMap;
use maud::{Markup, html};

use super::{
    links,
    sentences::{with_command, with_links},
    widgets::{badge, key, nothing, number, text},
};
use crate::{
    text::{duration, needs, shortened},
    views::Reason,
    web::dashboard::waiting::Waiting,
};

/// Shows the largest `most_rows` of each reason.
pub fn by_reason(demand: &[Waiting], most_rows: usize) -> Markup {
    among(demand.iter(), most_rows)
}

pub fn among<'a>(demand: impl Iterator<Item = &'a Waiting>, most_rows: usize) -> Markup {
    let mut reasons: IndexMap<&Reason, Vec<&Waiting>> = IndexMap::new();
    for row in demand {
        reasons.entry(&row.demand.reason).or_default().push(row);
    }
    if reasons.is_empty() {
        return nothing("No job waits for a worker.");
    }
    reasons.sort_by_cached_key(|_, rows| Reverse(waiting(rows)));
    html! { div.reasons { @for (reason, rows) in reasons { (group(reason, &rows, most_rows)) } } }
}

pub fn advice(remedy: Option<&str>) -> Markup {
    html! { @if let Some(remedy) = remedy { p.remedy { (with_command(remedy)) } } }
}

fn group(reason: &Reason, rows: &[&Waiting], most_rows: usize) -> Markup {
    let (shown, rest) = rows.split_at(most_rows.min(rows.len()));
    html! {
        article.panel.reason id=(key("reason", reason)) {
            header { h3 { (number(waiting(rows))) " " small { "waiting" } } (badge(reason.as_str())) }
            ul {
                @for row in shown { (line(row)) }
                @if !rest.is_empty() { li.aside { "and " (number(waiting(rest))) " more with other needs" } }
            }
        }
    }
}

fn line(Waiting { demand: row, remedy }: &Waiting) -> Markup {
    let jobs = links::address("jobs", [("queue", &*row.queue), ("kind", &row.kind), ("state", "queued")]);
    html! {
        li {
            p.line {
                span { a href=(jobs) { (number(row.waiting)) " × " (text(&row.kind)) } " in " (links::queue(&row.queue)) }
                span.aside { (links::job(row.example_job)) " · up to " (duration(row.oldest_wait)) }
            }
            p.aside { (text(&shortened(&needs(row), 200))) }
            p.detail { (with_links(&shortened(&row.detail, 500))) }
            (advice(remedy.as_deref()))
        }
    }
}

fn waiting(rows: &[&Waiting]) -> u64 {
    rows.iter().map(|row| row.demand.waiting).sum()
}
