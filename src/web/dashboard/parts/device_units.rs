//! The units of a worker's devices, each by name and with those who hold it.

use maud::{Markup, html};

use super::{
    links,
    widgets::{fact, key, meter, number, percent, text},
};
use crate::{
    text::{controls::harmless, joined, quantity, shortened},
    views::{Attempt, DeviceUnit},
};

/// The most characters of a name that fit below a cell.
const SHORT_NAME: usize = 4;

/// For a card. A unit with a long name, such as a UUID, is shown by its position.
pub fn cells(units: &[&DeviceUnit]) -> Markup {
    html! {
        span.cells {
            @for (position, unit) in units.iter().enumerate() {
                @let name = shortened(&unit.unit, 40);
                span title={ (harmless(&name)) ": " (state(unit)) } {
                    (meter(1.0 - unit.free, 1.0, None))
                    @if name.chars().count() <= SHORT_NAME { (text(&name)) } @else { "#" (position + 1) }
                }
            }
        }
    }
}

pub fn grid(units: &[DeviceUnit], most_units: usize, most_holders: usize) -> Markup {
    html! {
        ul.units { @for unit in units.iter().take(most_units) { (tile(unit, most_holders)) } }
        @if units.len() > most_units {
            p.aside { "and " (number(units.len() - most_units)) " more, which " code { "slotwise devices" } " lists" }
        }
    }
}

/// Such as `gpu=0,1`, or `gpu=3 (25%)`.
pub fn held_by(attempt: &Attempt) -> Markup {
    let devices = joined(attempt.devices.iter().map(|(device, units)| {
        let part = attempt.shares.get(device).map(|&fraction| format!(" ({})", share(fraction)));
        format!("{device}={}{}", units.join(","), part.unwrap_or_default())
    }));
    fact(shortened(&devices, 200))
}

/// A fraction of a unit.
fn share(fraction: f64) -> String {
    format!("{}%", (fraction * 1000.0).round() / 10.0)
}

fn tile(unit: &DeviceUnit, most_holders: usize) -> Markup {
    let name = format!("{} {}", unit.device, unit.unit);
    let shown = &unit.holders[..unit.holders.len().min(most_holders)];
    let starts = shown.iter().scan(0.0, |start, holder| Some(std::mem::replace(start, *start + holder.share)));
    html! {
        li.unit.free[unit.holders.is_empty()] id=(key("unit", format!("{} {name}", unit.worker))) {
            div.line { b.name title=(harmless(&name)) { (text(&name)) } span.aside { (state(unit)) } }
            svg.meter aria-hidden="true" {
                rect.held width=(percent(1.0 - unit.free, 1.0)) height="100%" {}
                @for start in starts.skip(1) { rect.seam x=(percent(start, 1.0)) width="2" height="100%" {} }
            }
            @for holder in shown {
                div.line {
                    span.holder { (links::job(holder.job_id)) " " (links::queue(&holder.queue)) }
                    @if holder.share < 1.0 { span.aside { (share(holder.share)) } }
                }
            }
            @if unit.holders.len() > shown.len() { div.aside { "and " (number(unit.holders.len() - shown.len())) " more" } }
        }
    }
}

fn state(unit: &DeviceUnit) -> String {
    match (unit.memory, unit.free_memory) {
        (Some(memory), _) if unit.free == 0.0 => format!("{} held", quantity(memory)),
        (_, Some(free)) => format!("{} free", quantity(free)),
        _ if unit.free == 0.0 => "held".to_owned(),
        _ if unit.holders.is_empty() => "free".to_owned(),
        _ => format!("{} free", share(unit.free)),
    }
}
