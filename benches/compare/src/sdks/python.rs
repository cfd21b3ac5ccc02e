//! The rows of the Python package.

use anyhow::Result;
use slotwise::LocalPostgres;
use tokio::process::Command;

use super::{
    Sdks,
    entrant::{Entrant, print_rates},
    memory, process_tree,
};
use crate::{
    contender::{Contender, SLOTWISE},
    measures::{self, medians},
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Two processes: one runs the handlers, and the other talks to the database.
const LIGHT: Entrant = Entrant {
    name: "Python, light jobs",
    contender: SLOTWISE,
    workers: &|url| vec![python("slotwise_worker.py", "light", url)],
};

const IN_CHILDREN: Entrant = Entrant {
    name: "Python, jobs in child processes",
    contender: SLOTWISE,
    workers: &|url| vec![python("slotwise_worker.py", "child", url)],
};

impl Sdks {
    /// Beside as many processes as the worker has, and then beside one more, which stands for the scheduler.
    pub async fn print_python(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        for processes in [2, 3] {
            let workers = |url: &str| Vec::from_iter((0..processes).map(|_| pgqueuer("work", url)));
            let name = format!("pgqueuer on {processes} processes");
            let peer = Entrant { name: &name, contender: Contender::Pgqueuer, workers: &workers };
            print_rates(postgres, self.sdk_jobs, turns, &[LIGHT], peer).await?;
        }
        Ok(())
    }

    pub async fn print_python_child(&self, postgres: &LocalPostgres, turns: u8) -> Result<()> {
        let jobs = self.sdk_jobs / 4;
        let (mut in_children, mut light) = (Vec::new(), Vec::new());
        for _ in 0..turns {
            in_children.push(rate_and_cost(postgres, jobs, IN_CHILDREN).await?);
            light.push(rate_and_cost(postgres, jobs, LIGHT).await?);
        }
        let figures = [("worked off", "jobs/s"), ("the worker's CPU time for each", "µs")];
        for (((figure, unit), result), other) in figures.into_iter().zip(medians(&in_children)).zip(medians(&light)) {
            let (name, ratio) = (IN_CHILDREN.name, result / other);
            println!("| {name}, {figure} | {result:.0} {unit} | light jobs: {other:.0} {unit} | {ratio:.2} |");
        }
        Ok(())
    }

    pub async fn print_python_memory(&self, postgres: &LocalPostgres) -> Result<()> {
        memory::print(postgres, self.memory_jobs, LIGHT).await
    }
}

/// Jobs a second, and the microseconds of CPU time that all of the worker's processes spend on a job.
async fn rate_and_cost(postgres: &LocalPostgres, jobs: i64, entrant: Entrant<'_>) -> Result<[f64; 2]> {
    let (mut testbed, started) = entrant.start(postgres, jobs).await?;
    let worker = testbed.pids()[entrant.schedulers()];
    let before = process_tree::cpu_seconds(worker)?;
    let rate = measures::rate_since(&mut testbed, jobs, started).await?;
    Ok([rate, (process_tree::cpu_seconds(worker)? - before) / jobs as f64 * 1e6])
}

pub fn pgqueuer(mode: &str, url: &str) -> Command {
    python("pgqueuer_worker.py", mode, url)
}

/// The Makefile makes the environment.
fn python(script: &str, mode: &str, url: &str) -> Command {
    let mut command = Command::new(format!("{ROOT}/target/python-compare/bin/python"));
    command.arg(format!("{ROOT}/benches/compare/python/{script}")).args([mode, url]);
    command.env("PYTHONPATH", format!("{ROOT}/sdk/python/src"));
    command
}
