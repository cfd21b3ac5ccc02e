//! The tables of queues and their throughput.

use crate::{
    Strategy,
    cli::output::{Column, Tabular},
    text::{amounts, duration, joined, optional, weight_and_limits},
    views::{Queue, Throughput},
};

impl Tabular for Queue {
    const NONE: &str = "No queues; the first job makes one.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("QUEUE", |queue| queue.name.clone()),
            Column::word("POOL", |queue: &Self| queue.pool.clone()).unless_all("default"),
            Column::number("QUEUED", |queue| queue.queued.to_string()),
            Column::number("RUNNING", |queue| queue.running.to_string()),
            Column::number("OLDEST", |queue| optional(queue.oldest_wait.map(duration))),
            Column::prose("HELD", held_resources),
            Column::prose("SETTINGS", notable_settings),
        ]
    }
}

/// Slots are left out where they only repeat the count of running jobs.
fn held_resources(queue: &Queue) -> String {
    let mut held = queue.held.clone();
    held.retain(|name, &mut amount| name != "slots" || amount > queue.running as f64);
    amounts(&held)
}

fn notable_settings(queue: &Queue) -> String {
    let settings = [
        queue.paused.then(|| "paused".to_owned()),
        (queue.strategy != Strategy::MostFreeSlots).then(|| queue.strategy.to_string()),
    ];
    joined(settings.into_iter().chain(weight_and_limits(queue)).flatten())
}

impl Tabular for Throughput {
    const NONE: &str = "No job has run in the last day.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("QUEUE", |row| row.queue.clone()),
            Column::word("MINUTE (UTC)", |row| row.minute.format("%Y-%m-%d %H:%M").to_string()),
            Column::number("STARTED", |row| row.started.to_string()),
            Column::number("COMPLETED", |row| row.completed.to_string()),
            Column::number("FAILED", |row| row.failed.to_string()),
            Column::number("MEAN WAIT", |row| optional(row.mean_wait.map(duration))),
            Column::number("MAX WAIT", |row| optional(row.max_wait.map(duration))),
        ]
    }
}
