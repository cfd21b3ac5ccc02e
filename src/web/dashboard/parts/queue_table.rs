//! Queues, each with its counts and charts.

use maud::{Markup, html};

use super::{
    chart, links,
    widgets::{badge, nothing, number},
};
use crate::{
    client::steps::Step,
    text::{duration, joined, weight_and_limits},
    views::Queue,
    web::dashboard::span::Span,
};

pub fn table<'a>(queues: impl ExactSizeIterator<Item = &'a Queue>, steps: &[Step], span: Span) -> Markup {
    if queues.len() == 0 {
        return nothing("No queue has jobs or settings yet. A queue appears with its first job.");
    }
    html! {
        div.panel.queues {
            div.headings aria-hidden="true" {
                span { "Queue" }
                @for heading in ["Queued", "Running", "Oldest"] { span.number { (heading) } }
                span { "Throughput, last " (span.hours()) "h" }
                span { "Wait, last " (span.hours()) "h" }
            }
            @for queue in queues { (row(queue, steps_of(queue, steps), span)) }
        }
    }
}

/// `steps` are in byte order of their queues.
pub fn steps_of<'a>(queue: &Queue, steps: &'a [Step]) -> &'a [Step] {
    let start = steps.partition_point(|step| step.queue < queue.name);
    &steps[start..steps.partition_point(|step| step.queue <= queue.name)]
}

fn row(queue: &Queue, steps: &[Step], span: Span) -> Markup {
    let jobs = |state| links::address("jobs", [("queue", &*queue.name), ("state", state)]);
    html! {
        article.queue {
            header {
                h3 { (links::jobs_with("queue", &queue.name)) @if queue.paused { " " (badge("paused")) } }
                p.aside { (settings(queue)) }
            }
            p.number { small { "queued" } a href=(jobs("queued")) { (number(queue.queued)) } }
            p.number { small { "running" } a href=(jobs("running")) { (number(queue.running)) } }
            p.number { small { "oldest" } (queue.oldest_wait.map_or_else(|| "–".to_owned(), duration)) }
            (chart::throughput(steps, span))
            (chart::wait(steps, span))
        }
    }
}

fn settings(queue: &Queue) -> String {
    let settings =
        [(queue.pool != "default").then(|| format!("pool {}", queue.pool)), Some(queue.strategy.to_string())];
    joined(settings.into_iter().chain(weight_and_limits(queue)).flatten())
}
