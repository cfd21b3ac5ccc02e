//! `slotwise status`

use anyhow::Result;
use serde::Serialize;

use crate::{
    Client,
    cli::output::{Output, Tabular, table},
    views::{Demand, Pool, Problem, Queue, Scheduler},
};

const ROWS_IN_A_SECTION: usize = 10;

#[derive(Serialize)]
struct Status {
    health: Vec<Problem>,
    schedulers: Vec<Scheduler>,
    pools: Vec<Pool>,
    queues: Vec<Queue>,
    demand: Vec<Demand>,
}

pub(super) async fn show(client: &Client, output: Output) -> Result<()> {
    let (health, schedulers, pools, mut queues, demand) =
        tokio::try_join!(client.health(), client.schedulers(), client.pools(), client.queues(), client.demand())?;
    queues.sort_by_key(|queue| std::cmp::Reverse(queue.queued + queue.running));
    output.show(&Status { health, schedulers, pools, queues, demand }, |status| {
        let sections = [
            section(&status.health, "health"),
            section(&status.schedulers, "schedulers"),
            section(&status.pools, "pools"),
            section(&status.queues, "queues"),
            section(&status.demand, "demand"),
        ];
        sections.join("\n\n")
    })
}

fn section<T: Tabular>(rows: &[T], command: &str) -> String {
    match rows.split_at_checked(ROWS_IN_A_SECTION) {
        _ if rows.is_empty() => T::NONE.to_owned(),
        Some((shown, rest @ [_, ..])) => format!("{}\nand {} more in `slotwise {command}`", table(shown), rest.len()),
        _ => table(rows),
    }
}
