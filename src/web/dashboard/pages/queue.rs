//! One queue: its work, why that waits, its part of the fleet, and its settings.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    client::fleet::TeamAmount,
    text::{duration, joined, optional, pairs, quantity, weight_and_limits},
    views::{Needs, Queue},
    web::dashboard::{
        failure::Failure,
        parts::{
            age, demand,
            layout::{Page, Tab},
            links, preemption_table, queue_charts,
            queue_table::QueueRow,
            team_table, usage_chart,
            widgets::{badge, fact, facts, heading, number, section, switch, text, tile},
        },
        source::Source,
        span::{Span, UsageSpan},
    },
};

const ROWS_A_REASON: usize = 5;
const MOST_RESOURCES: usize = 100;

#[derive(Deserialize)]
pub(super) struct Parameters {
    name: String,
    #[serde(default)]
    span: Span,
    #[serde(default)]
    resource: String,
    #[serde(default)]
    usage: UsageSpan,
}

impl Parameters {
    /// This page with one parameter changed.
    fn with(&self, changed: &str, value: &str) -> String {
        let span = self.span.word();
        let now = [("name", &*self.name), ("span", &span), ("resource", &self.resource), ("usage", self.usage.word())];
        links::address("queue", now.map(|(name, old)| (name, if name == changed { value } else { old })))
    }
}

pub(super) async fn page(State(source): State<Arc<Source>>, ValidQuery(asked): ValidQuery<Parameters>) -> Rendered {
    let name = &asked.name;
    let (queues, activity, steps, waiting, amounts, used, preemptions) = tokio::try_join!(
        source.queues.rows(),
        source.fleet.activity.rows(),
        source.fleet.steps.rows((Some(vec![name.clone()]), asked.span)),
        source.demand.rows(),
        source.fleet.team_amounts.rows(),
        source.fleet.used_resources.rows(),
        source.fleet.preemptions.rows(),
    )?;
    let queue = queues.iter().find(|queue| queue.name == *name);
    let queue =
        queue.ok_or_else(|| Failure::not_found_so_far(format!("no queue named {name:?} has jobs or settings")))?;
    let amounts: Vec<&TeamAmount> =
        amounts.iter().filter(|amount| amount.queue == *name).take(MOST_RESOURCES).collect();
    let usage = usage(&source, &asked, &amounts, &used).await?;
    let preemptions = preemption_table::of_queue(&preemptions, name);

    let of_queue = |page: &str, words: &str| links::to(links::address(page, [("queue", &**name)]), words);
    let title = html! { (text(name)) @if queue.paused { " " (badge("paused")) } };
    let aside = html! {
        (age::of_oldest([source.queues.age(), source.fleet.activity.age(), source.demand.age()]))
        (of_queue("jobs", "All its jobs"))
        (source.controls.queue(queue))
    };
    let spans = Span::ALL.map(|span| (span.word(), asked.with("span", &span.word()), span == asked.span));
    let reasons = demand::among(waiting.iter().filter(|row| row.demand.queue == *name), ROWS_A_REASON);
    let content = html! {
        (heading(title, aside))
        (tiles(QueueRow::new(queue, &activity)))
        (section("Activity", switch("Period", spans), queue_charts::pair(&steps, asked.span)))
        @if queue.queued > 0 { (section("Waiting", of_queue("waiting", "All its waiting work"), reasons)) }
        @if !amounts.is_empty() {
            (section("Holds", "", team_table::table("Resource", &amounts, |amount| text(&amount.resource), team_table::extent)))
        }
        (usage)
        @if !preemptions.is_empty() {
            (section("Preemptions", of_queue("preemptions", "Each preemption"), preemption_table::pairs(&preemptions)))
        }
        (section("Settings", "", settings(queue)))
    };
    Ok(Page::new(Tab::Queues, name, content))
}

fn tiles(row: QueueRow<'_>) -> Markup {
    let QueueRow { queue, activity } = row;
    let jobs = |count: u64, state: &str| html! { a href=(row.jobs(state)) { (number(count)) } };
    let failed =
        html! { a.failed[activity.failed_attempts > 0] href=(row.failures()) { (number(activity.failed_attempts)) } };
    let oldest = optional(queue.oldest_wait.map(|wait| format!("oldest {}", duration(wait))));
    html! {
        div.tiles {
            (tile("Queued", jobs(queue.queued, "queued"), oldest))
            (tile("Running", jobs(queue.running, "running"), ""))
            (tile("Failed attempts", failed, "in the last hour"))
            (tile("To retry", jobs(activity.retrying, "scheduled"), "after a failed attempt"))
            (tile("Scheduled", jobs(activity.scheduled + activity.retrying, "scheduled"), "retries included"))
            (tile("Blocked", jobs(activity.blocked, "blocked"), ""))
        }
    }
}

/// Nothing in an installation whose jobs ask for no resources.
async fn usage(
    source: &Source,
    asked: &Parameters,
    amounts: &[&TeamAmount],
    used: &[String],
) -> Result<Markup, Failure> {
    let mut resources = usage_chart::resources(amounts, used);
    resources.retain(|&name| name != "slots");
    let Some(resource) = usage_chart::chosen(&asked.resource, &resources) else { return Ok(html! {}) };
    let guarantee = amounts.iter().find(|amount| amount.resource == resource).and_then(|amount| amount.guaranteed);
    let chart = usage_chart::chart(source, resource, Some((&asked.name, guarantee)), asked.usage).await?;
    let switches = html! {
        div.switches {
            (usage_chart::resource_switch(&resources, resource, |name| asked.with("resource", name)))
            (usage_chart::span_switch(asked.usage, |word| asked.with("usage", word)))
        }
    };
    Ok(section("Usage", switches, chart))
}

fn settings(queue: &Queue) -> Markup {
    let needs = |needs: &Option<Needs>| fact(optional(needs.as_ref().map(pairs)));
    let kept = format!("{} if completed, else {}", duration(queue.retention), duration(queue.failed_retention));
    let preemptible = match (queue.preemptible, queue.min_runtime.is_zero()) {
        (false, _) => "no".to_owned(),
        (true, true) => "yes".to_owned(),
        (true, false) => format!("after {}", duration(queue.min_runtime)),
    };
    facts([
        ("pool", links::pool(&queue.pool)),
        ("strategy", fact(queue.strategy.as_str())),
        ("limits", fact(joined(weight_and_limits(queue).into_iter().flatten()))),
        ("guarantee", needs(&queue.guarantee)),
        ("maximum", needs(&queue.max_resources)),
        ("maximum of a tenant", needs(&queue.tenant_max_resources)),
        ("preemptible", fact(preemptible)),
        ("retention", fact(kept)),
        ("log limit", fact(quantity(queue.log_limit as f64))),
    ])
}
