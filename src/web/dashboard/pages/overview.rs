//! Everything at a glance, and first what is wrong.

use std::{cmp::Reverse, sync::Arc};

use axum::extract::State;
use maud::{Markup, html};

use super::request::Rendered;
use crate::{
    client::fleet::{Activity, Outline, Step},
    text::{duration, joined, shortened},
    views::{Queue, Scheduler, WorkerStatus},
    web::dashboard::{
        failure::Failure,
        parts::{
            age,
            chart::Scale,
            demand, fleet_map,
            layout::{Page, Tab},
            links, problems, queue_charts,
            queue_table::{self, QueueRow},
            widgets::{heading, meter, nothing, number, section, text, tile},
            worker_card,
        },
        source::Source,
        span::Span,
    },
};

const MOST_CARDS: usize = 24;
/// Of the workers that are offline and, in a fleet too large for cards, of those that are unhealthy.
const MOST_IN_TROUBLE: usize = 3;
const MOST_QUEUES: usize = 6;
const ROWS_A_REASON: usize = 2;
/// Beyond so many workers, the first screen does not wait for the reasons below it. An update brings them.
const HUGE_FLEET: usize = 2000;

pub(super) async fn page(State(source): State<Arc<Source>>) -> Rendered {
    let (workers, queues, activity, steps, problems, schedulers) = tokio::try_join!(
        source.fleet.outline.rows(),
        source.queues.rows(),
        source.fleet.activity.rows(),
        source.fleet.steps.rows((None, Span::Hour)),
        source.health.rows(),
        source.schedulers.rows(),
    )?;
    let workers: Vec<&Outline> = workers.iter().collect();
    let busiest = busiest(&queues, &activity);
    let (fleet, busiest) =
        tokio::try_join!(fleet(&source, &workers), queue_table::table(&source, &busiest, Span::Hour))?;

    let waiting = if workers.len() > HUGE_FLEET { source.demand.glance() } else { Some(source.demand.rows().await?) };

    let ages = [source.fleet.outline.age(), source.queues.age(), source.health.age()];
    let ages = ages.into_iter().chain(waiting.is_some().then(|| source.demand.age()));
    let waiting = match waiting {
        Some(rows) => (!rows.is_empty()).then(|| demand::by_reason(&rows, ROWS_A_REASON)),
        None => Some(nothing("The reasons are being counted.")),
    };
    let all = |address: &str, text: &str| html! { a href=(address) { (text) } };
    let content = html! {
        (heading("Overview", html! { (age::of_oldest(ages)) (problems::verdict(&problems)) }))
        (problems::list(&problems))
        @if workers.is_empty() && queues.is_empty() { (first_steps(&schedulers)) } @else {
            div.tiles.overview {
                (fleet_tiles(&workers, &queues))
                (job_tiles(&queues, &activity, &steps))
                (scheduler_tile(&schedulers))
            }
            (section("Fleet", all("workers", "All workers"), fleet))
            @if let Some(waiting) = waiting { (section("Waiting", all("waiting", "All waiting work"), waiting)) }
            @if queues.len() > 1 { (section("The last hour", "", queue_charts::pair(&steps, Span::Hour))) }
            (section("Queues", all("queues", "All queues"), if queues.is_empty() { queue_table::none_yet() } else { busiest }))
        }
    };
    Ok(Page::new(Tab::Overview, "Overview", content))
}

fn first_steps(schedulers: &[Scheduler]) -> Markup {
    let step = |purpose: &str, command: &str| html! { li { (purpose) pre { (command) } } };
    html! {
        div.panel.first-steps {
            h2 { "Run your first job" }
            p.aside { "Give each command this database's address in " code { "DATABASE_URL" } ". This page keeps up by itself." }
            ol {
                @if !schedulers.iter().any(|replica| replica.alive) {
                    (step("Start a scheduler, which places jobs on workers.", "slotwise scheduler"))
                }
                (step("Start a worker. This one runs cat for each job of the kind hello.", "slotwise worker --kind hello -- cat"))
                (step("Enqueue a job.", r#"slotwise enqueue hello '{"name": "world"}'"#))
            }
        }
    }
}

fn fleet_tiles(workers: &[&Outline], queues: &[Queue]) -> Markup {
    let online = || workers.iter().filter(|worker| worker.is_online());
    let in_use = |name: &str, page: &str, held: f64, all: u64| {
        let figure = html! { a href=(page) { (Scale::Amount.show(held)) } small { " / " (number(all)) } };
        tile(name, figure, meter(held, all as f64, None))
    };
    let troubles = fleet_map::troubles(workers, |status| links::address("workers", [("status", status)]));
    let (held_slots, slots) = fleet_map::slots(workers);
    let gpus: u64 = online().map(|worker| u64::from(worker.gpus)).sum();
    let held_gpus = queues.iter().filter_map(|queue| queue.held.get("gpu")).fold(0.0, |sum, held| sum + held);
    html! {
        (tile("Workers online", html! { a href="workers" { (number(online().count())) } }, troubles))
        (in_use("Slots in use", "jobs?state=running", held_slots as f64, slots))
        @if gpus > 0 { (in_use("GPUs in use", "gpus", held_gpus, gpus)) }
    }
}

fn job_tiles(queues: &[Queue], activity: &[Activity], steps: &[Step]) -> Markup {
    let queued: u64 = queues.iter().map(|queue| queue.queued).sum();
    let oldest = queues.iter().filter_map(|queue| queue.oldest_wait).max();
    let completed: u64 = steps.iter().map(|step| step.completed).sum();
    let failed: u64 = activity.iter().map(|queue| queue.failed_attempts).sum();
    let retrying: u64 = activity.iter().map(|queue| queue.retrying).sum();
    let waited = html! { @if let Some(oldest) = oldest { "oldest " (duration(oldest)) } };
    let retries = html! { "last hour" @if retrying > 0 { "; " (number(retrying)) " to retry" } };
    html! {
        (tile("Queued", html! { a href="waiting" { (number(queued)) } }, waited))
        (tile("Completed", html! { a href="jobs?state=completed" { (number(completed)) } }, "last hour"))
        (tile("Failed attempts", html! { a.failed[failed > 0] href="failures" { (number(failed)) } }, retries))
    }
}

fn scheduler_tile(schedulers: &[Scheduler]) -> Markup {
    let alive: Vec<&str> = schedulers.iter().filter(|replica| replica.alive).map(|replica| &*replica.name).collect();
    let names = html! { div.name { (text(&shortened(&joined(&alive), 200))) } };
    tile("Schedulers", html! { span.failed[alive.is_empty()] { (alive.len()) } }, names)
}

async fn fleet(source: &Source, workers: &[&Outline]) -> Result<Markup, Failure> {
    let (online, offline) = workers.split_at(workers.partition_point(|worker| worker.is_online()));
    let is_large = online.len() > MOST_CARDS;
    let mut shown = online.to_vec();
    if is_large {
        shown.retain(|worker| worker.status == WorkerStatus::Unhealthy);
        shown.truncate(MOST_IN_TROUBLE);
    }
    shown.extend(offline.iter().take(MOST_IN_TROUBLE));
    let cards = worker_card::grid(source, &shown).await?;
    Ok(html! {
        @if online.is_empty() { (worker_card::none_online()) }
        @if is_large { (fleet_map::map(online, |position| super::workers::address_of(position, &[]))) }
        (cards)
    })
}

/// One that mostly fails counts among them.
fn busiest<'a>(queues: &'a [Queue], activity: &'a [Activity]) -> Vec<QueueRow<'a>> {
    let mut rows: Vec<QueueRow<'a>> = queues.iter().map(|queue| QueueRow::new(queue, activity)).collect();
    rows.sort_by_key(|QueueRow { queue, activity }| {
        let is_failing = 2 * activity.failed_attempts > activity.started;
        Reverse((is_failing, queue.queued + queue.running + activity.retrying + activity.started))
    });
    rows.truncate(MOST_QUEUES);
    // By name, so that rows do not trade places while they are being read.
    rows.sort_by_key(|row| &row.queue.name);
    rows
}
