//! Who preempted whom.

use std::cmp::Reverse;

use indexmap::IndexMap;
use maud::{Markup, html};

use super::{
    links,
    widgets::{self, badge, key, number, when},
};
use crate::{client::fleet::Preemption, text::duration};

const MOST_PAIRS: usize = 10;

/// Those on either side of which `queue` stands, or all if it is empty.
pub fn of_queue<'a>(preemptions: &'a [Preemption], queue: &str) -> Vec<&'a Preemption> {
    let concerns = |row: &Preemption| row.victim_queue == queue || row.preemptor_queue.as_deref() == Some(queue);
    preemptions.iter().filter(|row| queue.is_empty() || concerns(row)).collect()
}

/// The pairs of queues between which it happened most. `preemptions` has the latest first.
pub fn pairs(preemptions: &[&Preemption]) -> Markup {
    let mut pairs: IndexMap<_, Vec<&Preemption>> = IndexMap::new();
    for &row in preemptions {
        pairs.entry((&row.preemptor_queue, &row.victim_queue)).or_default().push(row);
    }
    pairs.sort_by_cached_key(|_, rows| Reverse(rows.len()));
    let rows = html! {
        @for (pair, rows) in pairs.iter().take(MOST_PAIRS) {
            @let latest = rows[0];
            tr id=(key("pair", format!("{pair:?}"))) {
                td.name data-label="jobs of" { (preemptor_queue(latest)) }
                td.name data-label="preempted those of" { (links::queue(&latest.victim_queue)) }
                td.number data-label="times" { (number(rows.len())) }
                td.wraps { p { (links::job(latest.preemptor)) " stopped " (links::job(latest.victim)) " " (ended(latest)) } }
            }
        }
    };
    widgets::table(&["Jobs of", "Preempted those of", "#Times", "Latest"], rows)
}

pub fn table(preemptions: &[&Preemption]) -> Markup {
    let rows = html! {
        @for row in preemptions {
            tr id=(key("preemption", format!("{}-{}", row.victim, row.attempt))) {
                td data-label="room for" { (links::job(row.preemptor)) }
                td.name { (preemptor_queue(row)) }
                td data-label="victim" { (links::job(row.victim)) }
                td.name { (links::queue(&row.victim_queue)) }
                td.name data-label="on" { (links::worker(&row.worker)) }
                td { @if let Some(outcome) = &row.outcome { (badge(outcome.as_str())) " " } (ended(row)) }
                td.number data-label=[row.finished_at.map(|_| "had run")] {
                    @if let Some(end) = row.finished_at { (duration((end - row.assigned_at).to_std().unwrap_or_default())) }
                }
            }
        }
    };
    widgets::table(&["Room for", "Its queue", "Victim", "Victim's queue", "Worker", "Ended", "#Had run"], rows)
}

fn preemptor_queue(row: &Preemption) -> Markup {
    html! { @if let Some(queue) = &row.preemptor_queue { (links::queue(queue)) } @else { span.aside { "no longer known" } } }
}

fn ended(row: &Preemption) -> Markup {
    row.finished_at.map_or_else(|| badge("stopping"), when)
}
