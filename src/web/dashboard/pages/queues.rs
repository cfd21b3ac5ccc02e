//! Every queue, to search, sort and page through.

use std::{cmp::Reverse, sync::Arc};

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::web::dashboard::{
    parts::{
        age,
        layout::{Page, Tab},
        links,
        page_number::PageNumber,
        queue_table::{self, QueueRow},
        widgets::{counted, heading, nothing, section, switch, text_field},
    },
    source::Source,
    span::Span,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    search: String,
    sort: Sort,
    span: Span,
    page: PageNumber<25>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sort {
    #[default]
    Name,
    Depth,
    Wait,
    Running,
    Failures,
}

impl Sort {
    const ALL: [Self; 5] = [Self::Name, Self::Depth, Self::Wait, Self::Running, Self::Failures];

    fn word(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Depth => "depth",
            Self::Wait => "wait",
            Self::Running => "running",
            Self::Failures => "failures",
        }
    }

    /// The greatest comes first, and equals stay in the order of their names.
    fn rank(self, QueueRow { queue, activity }: QueueRow<'_>) -> u128 {
        match self {
            Self::Name => 0,
            Self::Depth => queue.queued.into(),
            Self::Wait => queue.oldest_wait.unwrap_or_default().as_micros(),
            Self::Running => queue.running.into(),
            Self::Failures => (activity.failed_attempts + activity.retrying).into(),
        }
    }
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { search, sort, span, page }): ValidQuery<Parameters>,
) -> Rendered {
    let (queues, activity) = tokio::try_join!(source.queues.rows(), source.fleet.activity.rows())?;
    let word = search.trim().to_lowercase();
    let mut rows: Vec<QueueRow<'_>> = queues.iter().map(|queue| QueueRow::new(queue, &activity)).collect();
    rows.retain(|row| row.queue.name.to_lowercase().contains(&word));
    rows.sort_by_key(|&row| Reverse(sort.rank(row)));
    let shown = page.among(&rows);
    let table = queue_table::table(&source, shown.rows, span).await?;

    let address = |sort: Sort, span: Span, page: &str| {
        links::address("queues", [("search", &*search), ("sort", sort.word()), ("span", &span.word()), ("page", page)])
    };
    let this_page = page.parameter();
    let switches = html! {
        div.switches {
            span aria-hidden="true" { "Sort by" }
            (switch("Sort by", Sort::ALL.map(|by| (by.word(), address(by, span, ""), by == sort))))
            (switch("Period", Span::ALL.map(|other| (other.word(), address(sort, other, &this_page), other == span))))
        }
    };
    let list = html! {
        (table)
        (shown.links("queues", &[("search", &search), ("sort", sort.word()), ("span", &span.word())]))
    };
    let content = html! {
        (heading("Queues", age::of_oldest([source.queues.age(), source.fleet.activity.age()])))
        @if queues.is_empty() { (queue_table::none_yet()) } @else {
            form.filters action="queues" {
                (text_field("search", "Name", &search))
                input type="hidden" name="sort" value=(sort.word());
                input type="hidden" name="span" value=(span.word());
                button { "Filter" }
            }
            @if rows.is_empty() { (nothing("No queue matches.")) } @else {
                (section(&counted(rows.len() as u64, "queue"), switches, list))
            }
        }
    };
    Ok(Page::new(Tab::Queues, "Queues", content))
}
