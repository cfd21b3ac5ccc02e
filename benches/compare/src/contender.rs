//! What differs between the contenders: their SQL and their processes.

use std::fmt;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{
    processes::{self, Process},
    sdks::python::pgqueuer,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contender {
    Slotwise { replicas: usize },
    GraphileRust,
    GraphileNode,
    Pgqueuer,
}

pub const SLOTWISE: Contender = Contender::Slotwise { replicas: 1 };

/// A peer is run with whichever settings suit the measure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tuning {
    Throughput,
    Latency,
}

impl Contender {
    pub async fn migrate(self, url: &str) -> Result<()> {
        match self {
            Self::Slotwise { .. } => slotwise::migrate(&slotwise::connect(url).await?).await?,
            Self::GraphileRust => drop(processes::graphile(url).listen_os_shutdown_signals(false).init().await?),
            Self::GraphileNode => ensure!(node("migrate", url).status().await?.success(), "node could not migrate"),
            Self::Pgqueuer => ensure!(pgqueuer("migrate", url).status().await?.success(), "pgqueuer could not migrate"),
        }
        Ok(())
    }

    /// Schedulers come first.
    pub fn commands(self, tuning: Tuning, url: &str) -> Result<Vec<Command>> {
        let be = |process: Process| process.command(url);
        match (self, tuning) {
            (Self::Slotwise { replicas }, _) => {
                (0..replicas).map(|_| be(Process::SlotwiseScheduler)).chain([be(Process::SlotwiseWorker)]).collect()
            }
            (Self::GraphileRust, Tuning::Throughput) => Ok(vec![be(Process::GraphileBulk)?]),
            (Self::GraphileRust, Tuning::Latency) => Ok(vec![be(Process::GraphilePrompt)?]),
            (Self::GraphileNode, Tuning::Throughput) => Ok(vec![node("bulk", url), node("bulk", url)]),
            (Self::GraphileNode, Tuning::Latency) => Ok(vec![node("prompt", url)]),
            (Self::Pgqueuer, _) => Ok(vec![pgqueuer("work", url)]),
        }
    }

    /// Enqueues one job with the payload `$1`.
    pub fn enqueue_one(self) -> &'static str {
        match self {
            Self::Slotwise { .. } => "select from slotwise.enqueue('noop', $1)",
            Self::Pgqueuer => {
                "insert into pgqueuer (priority, status, entrypoint, payload)
                values (0, 'queued', 'noop', convert_to($1::jsonb::text, 'utf8'))"
            }
            _ => "select from graphile_worker.add_job('noop', $1::json)",
        }
    }

    /// Enqueues the jobs numbered `$1` to `$2`. Job `$3` prints its number.
    pub fn enqueue_range(self) -> &'static str {
        match self {
            Self::Slotwise { .. } => {
                r#"select count(*) from slotwise.enqueue_many((
                    select ('[' || string_agg('{"kind":"noop","payload":{"n":' || n || ',"print":' || (n = $3) || '}}', ',') || ']')::jsonb
                    from generate_series($1, $2) n))"#
            }
            Self::Pgqueuer => {
                r#"insert into pgqueuer (priority, status, entrypoint, payload)
                    select 0, 'queued', 'noop', convert_to('{"n":' || n || ',"print":' || (n = $3) || '}', 'utf8')
                    from generate_series($1, $2) n"#
            }
            _ => {
                r#"select count(*) from graphile_worker.add_jobs(array(
                    select row('noop', ('{"n":' || n || ',"print":' || (n = $3) || '}')::json, null, null, null, null, null, null)
                        ::graphile_worker.job_spec
                    from generate_series($1, $2) n))"#
            }
        }
    }

    /// The same, but each job has its number as the option `$3`. A peer has it as the job key.
    pub fn enqueue_keyed_range(self) -> &'static str {
        match self {
            Self::Slotwise { .. } => {
                r#"select count(*) from slotwise.enqueue_many((
                    select ('[' || string_agg('{"kind":"noop","payload":{"n":' || n || '},"' || $3 || '":"' || n || '"}', ',') || ']')::jsonb
                    from generate_series($1, $2) n))"#
            }
            _ => {
                r#"select count(*) from graphile_worker.add_jobs(array(
                    select row('noop', ('{"n":' || n || '}')::json, null, null, null, n::text, null, null)::graphile_worker.job_spec
                    from generate_series($1, $2) n))"#
            }
        }
    }

    /// Whether the completions of all `$1` jobs have committed.
    pub fn all_completed(self) -> &'static str {
        match self {
            Self::Slotwise { .. } => "select coalesce(sum(completed), 0) >= $1 from slotwise.workers",
            Self::Pgqueuer => "select $1 > 0 and not exists (select from pgqueuer)",
            _ => "select $1 > 0 and not exists (select from graphile_worker._private_jobs)",
        }
    }
}

pub fn node(mode: &str, url: &str) -> Command {
    let mut command = Command::new("node");
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/node/worker.js"), mode, url]);
    command
}

impl fmt::Display for Contender {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Slotwise { .. } => "slotwise",
            Self::GraphileRust => "graphile_worker",
            Self::GraphileNode => "graphile-worker",
            Self::Pgqueuer => "pgqueuer",
        })
    }
}
