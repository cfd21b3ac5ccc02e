//! Whether a worker's memory stays flat.

use std::time::Duration;

use anyhow::{Result, ensure};
use slotwise::LocalPostgres;
use tokio::time::{Instant, sleep};

use super::{entrant::Entrant, process_tree::resident_mebibytes};

const PATIENCE: Duration = Duration::from_secs(300);

/// Prints the most that slotwise's workers had resident in the last fifth of the jobs, beside the second fifth.
pub async fn print(postgres: &LocalPostgres, jobs: i64, entrant: Entrant<'_>) -> Result<()> {
    let (testbed, _) = entrant.start(postgres, jobs).await?;
    let workers = testbed.pids().split_off(entrant.schedulers());
    let mut peaks = [0.0_f64; 5];
    for (fifth, peak) in (1..).zip(&mut peaks) {
        let give_up_at = Instant::now() + PATIENCE;
        loop {
            *peak = peak.max(workers.iter().map(|pid| resident_mebibytes(*pid)).sum::<Result<f64>>()?);
            let is_done = sqlx::query_scalar(entrant.contender.all_completed()).bind(jobs * fifth / 5);
            if is_done.fetch_one(&testbed.pool).await? {
                break;
            }
            ensure!(Instant::now() < give_up_at, "{} did not finish a fifth of the jobs in time", entrant.name);
            sleep(Duration::from_millis(100)).await;
        }
    }
    eprintln!("every fifth: {peaks:.1?}");
    let [_, early, .., late] = peaks;
    println!(
        "| {}, memory in the last fifth of {jobs} jobs | {late:.1} MiB | in the second: {early:.1} MiB | {:.2} |",
        entrant.name,
        late / early
    );
    Ok(())
}
