//! A picture of what one worker has, and how much of it jobs hold.

use maud::{Markup, html};

use super::{
    links,
    widgets::{badge, meter, number},
};
use crate::{
    text::{pairs, quantity, shortened},
    views::Worker,
};

/// With more slots or devices than this, a bar takes the place of a cell for each.
const MOST_CELLS: u32 = 32;
const RESOURCES_IN_A_GRID: usize = 4;

pub fn grid<'a>(workers: impl IntoIterator<Item = &'a Worker>) -> Markup {
    html! { div.cards { @for worker in workers { (card(worker, RESOURCES_IN_A_GRID)) } } }
}

pub fn card(worker: &Worker, most_resources: usize) -> Markup {
    let labels = shortened(&pairs(&worker.labels), 200);
    let (held, hidden) = (held_slots(worker), worker.resources.len().saturating_sub(most_resources));
    html! {
        article.panel.worker data-status=(worker.status) {
            header { h3 title=(worker.name) { (links::worker(&worker.name)) } (badge(worker.status.as_str())) }
            p.labels title=(labels) {
                @if worker.pool != "default" { b { (worker.pool) } " " }
                (labels)
            }
            div.capacity {
                (row("slots", units(held, worker.slots), number(held), number(worker.slots)))
                @for (name, &total) in worker.resources.iter().take(most_resources) { (resource(worker, name, total)) }
            }
            @if hidden > 0 { p.aside { "and " (number(hidden)) " more" } }
        }
    }
}

pub fn held_slots(worker: &Worker) -> u32 {
    worker.slots.saturating_sub(worker.free_slots)
}

fn resource(worker: &Worker, name: &str, total: f64) -> Markup {
    let held = total - worker.free_resources.get(name).unwrap_or(&total);
    let picture = if worker.devices.contains_key(name) {
        units(held as u32, total as u32)
    } else {
        meter(held, total, worker.usage.as_ref().and_then(|usage| usage.get(name).copied()))
    };
    row(name, picture, quantity(held), quantity(total))
}

fn row(name: &str, picture: Markup, held: String, total: String) -> Markup {
    html! { span.name title=(name) { (name) } (picture) span.amount { (held) span { "/" (total) } } }
}

fn units(held: u32, total: u32) -> Markup {
    if total > MOST_CELLS {
        return meter(held.into(), total.into(), None);
    }
    html! { span.units aria-hidden="true" { @for unit in 0..total { i.held[unit < held] {} } } }
}
