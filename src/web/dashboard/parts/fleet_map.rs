//! A fleet that is too large for cards, as a square for each worker or each few workers.

use maud::{Markup, html};

use super::{widgets::number, worker_card::held_slots};
use crate::views::{Worker, WorkerStatus};

const MOST_SQUARES: usize = 1000;
const LOADS: [&str; 5] = ["load-0", "load-1", "load-2", "load-3", "load-4"];

/// Each square leads to `address_of` the position of its first worker.
pub fn map(workers: &[&Worker], address_of: impl Fn(usize) -> String) -> Markup {
    let size = workers.len().div_ceil(MOST_SQUARES).max(1);
    html! {
        div.panel.map {
            // The list of workers leads to the same places, without a thousand stops for the keyboard.
            div.squares aria-hidden="true" {
                @for (index, group) in workers.chunks(size).enumerate() {
                    a class=(colour(group)) href=(address_of(index * size)) title=(caption(group)) tabindex="-1" {}
                }
            }
            p.legend {
                span { "A square is " @if size == 1 { "a worker" } @else { (number(size)) " workers" } }
                span { "idle" @for load in LOADS { i class=(load) {} } "full" }
                span { i.warning {} "draining or paused" }
                span { i.bad {} "unhealthy" }
            }
        }
    }
}

/// Held, and all.
pub fn slots(workers: &[&Worker]) -> (u64, u64) {
    let sum = |of: fn(&Worker) -> u32| workers.iter().map(|worker| u64::from(of(worker))).sum();
    (sum(held_slots), sum(|worker| worker.slots))
}

/// One worker in trouble colours its square.
fn colour(group: &[&Worker]) -> &'static str {
    let has = |status| group.iter().any(|worker| worker.status == status);
    if has(WorkerStatus::Unhealthy) {
        return "bad";
    }
    if has(WorkerStatus::Draining) || has(WorkerStatus::Paused) {
        return "warning";
    }
    match slots(group) {
        (0, _) => LOADS[0],
        (held, total) => LOADS[1 + (3 * held / total) as usize],
    }
}

fn caption(group: &[&Worker]) -> String {
    let who = match group {
        [worker] => format!("{} ({})", worker.name, worker.status),
        [first, .., last] => format!("{} to {}", first.name, last.name),
        [] => String::new(),
    };
    let (held, total) = slots(group);
    format!("{who}: {} of {} slots in use", number(held), number(total))
}
