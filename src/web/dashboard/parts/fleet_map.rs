//! A fleet that is too large for cards, as a square for each worker or each few workers.

use maud::{Markup, html};

use super::{links, widgets::number};
use crate::{
    client::fleet::Outline,
    text::{controls::harmless, shortened},
    views::WorkerStatus,
};

const MOST_SQUARES: usize = 500;
const LOADS: [&str; 5] = ["load-0", "load-1", "load-2", "load-3", "load-4"];

/// A square of several workers leads to `address_of` the position of its first.
pub fn map(workers: &[&Outline], address_of: impl Fn(usize) -> String) -> Markup {
    let size = workers.len().div_ceil(MOST_SQUARES).max(1);
    html! {
        div.panel.map {
            // The list of workers leads to the same places, without hundreds of stops for the keyboard.
            div.squares aria-hidden="true" {
                @for (index, group) in workers.chunks(size).enumerate() {
                    @let address = if size == 1 { links::worker_address(&group[0].name) } else { address_of(index * size) };
                    a class=(colour(group)) href=(address) title=(caption(group)) tabindex="-1" {}
                }
            }
            p.legend {
                span { "A square is " @if size == 1 { "a worker" } @else { (number(size)) " workers" } }
                span.entry { "idle" @for load in LOADS { i class=(load) {} } "full" }
                span.entry { i.warning {} "draining or paused" }
                span.entry { i.bad {} "unhealthy" }
            }
        }
    }
}

/// Held, and all, of those that are online.
pub fn slots(workers: &[&Outline]) -> (u64, u64) {
    let online = workers.iter().filter(|worker| worker.is_online());
    online.fold((0, 0), |(held, all), worker| (held + u64::from(worker.held_slots), all + u64::from(worker.slots)))
}

/// How many workers have each status that is a trouble, as links to `address_of` that status.
pub fn troubles(workers: &[&Outline], address_of: impl Fn(&str) -> String) -> Markup {
    html! {
        span.troubles {
            @for status in [WorkerStatus::Unhealthy, WorkerStatus::Draining, WorkerStatus::Paused, WorkerStatus::Offline] {
                @let count = workers.iter().filter(|worker| worker.status == status).count();
                @if count > 0 { a.(status) href=(address_of(status.as_str())) { (number(count)) " " (status) } }
            }
        }
    }
}

/// One worker in trouble colours its square.
fn colour(group: &[&Outline]) -> &'static str {
    if group.iter().any(|worker| worker.status == WorkerStatus::Unhealthy) {
        return "bad";
    }
    if group.iter().any(|worker| matches!(worker.status, WorkerStatus::Draining | WorkerStatus::Paused)) {
        return "warning";
    }
    match slots(group) {
        (0, _) => LOADS[0],
        (held, total) => LOADS[1 + (3 * held / total) as usize],
    }
}

fn caption(group: &[&Outline]) -> String {
    let name = |worker: &Outline| harmless(&shortened(&worker.name, 40)).to_string();
    let who = match group {
        [worker] => name(worker),
        [first, .., last] => format!("{} to {}", name(first), name(last)),
        [] => String::new(),
    };
    let (held, total) = slots(group);
    format!("{who}: {} of {} slots in use", number(held), number(total))
}
