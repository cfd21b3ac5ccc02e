//! A picture of what one worker has, and how much of it jobs hold.

use maud::{Markup, html};

use super::{
    device_units, links,
    widgets::{badge, empty, key, meter, number, text, when},
};
use crate::{
    client::fleet::{Outline, Portrait},
    text::{controls::harmless, pairs, quantity, shortened},
    views::DeviceUnit,
    web::dashboard::{failure::Failure, source::Source},
};

/// With more than these, a bar takes the place of a cell for each.
const MOST_SLOT_CELLS: u32 = 32;
const MOST_UNIT_CELLS: usize = 16;
const RESOURCES_IN_A_GRID: usize = 4;

pub async fn grid(source: &Source, workers: &[&Outline]) -> Result<Markup, Failure> {
    let names: Vec<String> = workers.iter().map(|worker| worker.name.clone()).collect();
    let portraits = source.fleet.portraits.rows(names).await?;
    Ok(html! { @if !portraits.is_empty() { div.cards { @for portrait in portraits.iter() { (card(portrait)) } } } })
}

pub fn none_online() -> Markup {
    let hint = html! {
        "Start one with " code { "slotwise worker --kind hello -- cat" } br;
        "and give it a job with " code { "slotwise enqueue hello" }
    };
    empty("No worker is online", hint)
}

fn card(portrait: &Portrait) -> Markup {
    let worker = &portrait.worker;
    let labels = shortened(&pairs(&worker.labels), 200);
    html! {
        article.panel.worker id=(key("worker", &worker.name)) data-status=(worker.status) {
            header { h3 { (links::worker(&worker.name)) } (badge(worker.status.as_str())) }
            p.labels title=(harmless(&labels)) {
                @if worker.pool != "default" { (links::pool(&worker.pool)) " " }
                (text(&labels))
            }
            (capacity(portrait, RESOURCES_IN_A_GRID))
            @if portrait.ended_at.is_some() { p.aside { (ending(portrait)) } }
        }
    }
}

/// Such as "evicted 3m ago".
pub fn ending(portrait: &Portrait) -> Markup {
    html! { @if let (Some(reason), Some(time)) = (&portrait.end_reason, portrait.ended_at) { (reason) " " (when(time)) } }
}

/// Devices come first, then CPU and memory, so that they are the last to be left out.
pub fn capacity(portrait: &Portrait, most_resources: usize) -> Markup {
    let worker = &portrait.worker;
    let mut resources: Vec<(&String, &f64)> = worker.resources.iter().collect();
    resources.sort_by_key(|&(name, _)| {
        (!worker.devices.contains_key(name), !["gpu", "cpu", "memory"].contains(&name.as_str()))
    });
    let (held, hidden) = (worker.slots - worker.free_slots, resources.len().saturating_sub(most_resources));
    html! {
        div.capacity {
            (row("slots", slot_cells(held, worker.slots), number(held), number(worker.slots)))
            @for &(name, &total) in resources.iter().take(most_resources) { (resource(portrait, name, total)) }
        }
        @if hidden > 0 { p.aside { "and " (number(hidden)) " more" } }
    }
}

fn resource(Portrait { worker, units, .. }: &Portrait, name: &str, total: f64) -> Markup {
    let held = total - worker.free_resources.get(name).unwrap_or(&total);
    let units: Vec<&DeviceUnit> = units.iter().filter(|unit| unit.device == name).collect();
    let picture = if (1..=MOST_UNIT_CELLS).contains(&units.len()) {
        device_units::cells(&units)
    } else {
        meter(held, total, worker.usage.as_ref().and_then(|usage| usage.get(name).copied()))
    };
    row(name, picture, quantity(held), quantity(total))
}

fn row(name: &str, picture: Markup, held: String, total: String) -> Markup {
    html! { span.name title=(harmless(name)) { (text(name)) } (picture) span.amount { (held) span { "/" (total) } } }
}

fn slot_cells(held: u32, total: u32) -> Markup {
    if total > MOST_SLOT_CELLS {
        return meter(held.into(), total.into(), None);
    }
    html! { span.slots aria-hidden="true" { @for slot in 0..total { i.held[slot < held] {} } } }
}
