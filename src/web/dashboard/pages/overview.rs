//! Everything at a glance.

use std::{cmp::Reverse, sync::Arc};

use axum::extract::State;
use maud::{Markup, Render, html};

use super::request::Rendered;
use crate::{
    client::steps::Step,
    text::{duration, joined},
    views::{Problem, Queue, Scheduler, Worker, WorkerStatus},
    web::dashboard::{
        parts::{
            demand, fleet_map,
            layout::{Page, Tab},
            queue_table,
            widgets::{meter, nothing, number, section},
            worker_card,
        },
        source::Source,
        span::Span,
    },
};

const MOST_CARDS: usize = 24;
const MOST_QUEUES: usize = 6;
const MOST_PROBLEMS: usize = 20;
const ROWS_A_REASON: usize = 2;

pub(super) async fn page(State(source): State<Arc<Source>>) -> Rendered {
    let (workers, queues, steps, waiting, problems, schedulers) = tokio::try_join!(
        source.workers.rows(),
        source.queues.rows(),
        source.steps(Span::Hour).rows(),
        source.demand.rows(),
        source.health.rows(),
        source.schedulers.rows(),
    )?;
    let live: Vec<&Worker> = workers.iter().filter(|worker| worker.status != WorkerStatus::Offline).collect();
    let all = |address: &str, text: &str| html! { a href=(address) { (text) } };
    let content = html! {
        (health(&problems))
        div.tiles { (fleet_tiles(&live)) (job_tiles(&queues, &steps)) (scheduler_tile(&schedulers)) }
        (section("Fleet", all("workers", "All workers"), fleet(&live)))
        (section("Waiting", all("waiting", "All waiting work"), demand::by_reason(&waiting, ROWS_A_REASON)))
        (section("Queues", all("queues", "All queues"), busiest(&queues, &steps)))
    };
    Ok(Page::new(Tab::Overview, "Overview", content))
}

fn health(problems: &[Problem]) -> Markup {
    html! {
        ul.problems {
            @for Problem { problem, detail } in problems.iter().take(MOST_PROBLEMS) {
                li { strong { (problem) } " " (detail) }
            }
            @if problems.len() > MOST_PROBLEMS { li { code { "slotwise health" } " lists all " (problems.len()) } }
        }
    }
}

fn fleet_tiles(live: &[&Worker]) -> Markup {
    let (held, slots) = fleet_map::slots(live);
    let troubles = [WorkerStatus::Unhealthy, WorkerStatus::Draining, WorkerStatus::Paused].map(|status| {
        let workers = live.iter().filter(|worker| worker.status == status).count();
        html! { @if workers > 0 { a.(status) href={ "workers?status=" (status) } { (number(workers)) " " (status) } " " } }
    });
    let in_use = html! { (number(held)) small { " / " (number(slots)) } };
    html! {
        (tile("Workers", number(live.len()), html! { @for trouble in troubles { (trouble) } }))
        (tile("Slots in use", in_use, meter(held as f64, slots as f64, None)))
    }
}

fn job_tiles(queues: &[Queue], steps: &[Step]) -> Markup {
    let queued: u64 = queues.iter().map(|queue| queue.queued).sum();
    let oldest = queues.iter().filter_map(|queue| queue.oldest_wait).max();
    let completed: u64 = steps.iter().map(|step| step.completed).sum();
    let failed: u64 = steps.iter().map(|step| step.failed).sum();
    let failures = html! { @if failed > 0 { a.failed href="jobs?state=failed" { (number(failed)) " failed" } } };
    html! {
        (tile("Queued", number(queued), html! { @if let Some(oldest) = oldest { "oldest " (duration(oldest)) } }))
        (tile("Completed, last hour", number(completed), failures))
    }
}

fn scheduler_tile(schedulers: &[Scheduler]) -> Markup {
    let alive: Vec<&str> = schedulers.iter().filter(|replica| replica.alive).map(|replica| &*replica.name).collect();
    tile("Schedulers", alive.len(), joined(alive))
}

fn tile(name: &str, figure: impl Render, note: impl Render) -> Markup {
    html! { div.panel.tile { h3 { (name) } p.figure { (figure) } p.aside { (note) } } }
}

fn fleet(live: &[&Worker]) -> Markup {
    match live.len() {
        0 => nothing("No worker is online. Start one with: slotwise worker --kind KIND -- COMMAND"),
        1..=MOST_CARDS => worker_card::grid(live.iter().copied()),
        _ => fleet_map::map(live, |position| super::workers::address_of(position, &[])),
    }
}

fn busiest(queues: &[Queue], steps: &[Step]) -> Markup {
    let started = |queue| queue_table::steps_of(queue, steps).iter().map(|step| step.started).sum::<u64>();
    let mut busiest: Vec<&Queue> = queues.iter().collect();
    busiest.sort_by_cached_key(|&queue| Reverse(queue.queued + queue.running + started(queue)));
    busiest.truncate(MOST_QUEUES);
    // By name, so that rows do not trade places while they are being read.
    busiest.sort_by_key(|&queue| &queue.name);
    queue_table::table(busiest.into_iter(), steps, Span::Hour)
}
