//! A fresh database and one contender's processes, for one run.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use slotwise::LocalPostgres;
use sqlx::{Connection, Executor, PgConnection, PgPool, postgres::PgPoolOptions};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    sync::mpsc,
};

use crate::contender::{Contender, Tuning};

const LIST_JOBS: i64 = 10_000;

/// The number of a job that printed it, and when.
type Printed = (u64, Instant);

pub struct Testbed {
    pub contender: Contender,
    pub pool: PgPool,
    url: String,
    children: Vec<Child>,
    printed: (mpsc::UnboundedSender<Printed>, mpsc::UnboundedReceiver<Printed>),
}

impl Testbed {
    pub async fn new(postgres: &LocalPostgres, contender: Contender) -> Result<Self> {
        let url = fresh_database(postgres).await?;
        contender.migrate(&url).await?;
        let pool = PgPoolOptions::new().max_connections(4).connect(&url).await?;
        Ok(Self { contender, pool, url, children: Vec::new(), printed: mpsc::unbounded_channel() })
    }

    pub async fn connect(&self) -> Result<PgConnection> {
        Ok(PgConnection::connect(&self.url).await?)
    }

    pub async fn execute(&self, sql: &'static str) -> Result<()> {
        self.pool.execute(sql).await?;
        Ok(())
    }

    /// A transaction whose snapshot keeps vacuum from removing anything, until it is dropped.
    pub async fn open_snapshot(&self) -> Result<PgConnection> {
        let mut connection = self.connect().await?;
        connection.execute("begin isolation level repeatable read; select count(*) from pg_class").await?;
        Ok(connection)
    }

    /// The last job prints its number.
    pub async fn enqueue(&self, jobs: i64) -> Result<()> {
        for (first, last) in lists(jobs) {
            sqlx::query(self.contender.enqueue_range()).bind(first).bind(last).bind(jobs).execute(&self.pool).await?;
        }
        Ok(())
    }

    pub async fn enqueue_keyed(&self, option: &str, jobs: i64) -> Result<()> {
        for (first, last) in lists(jobs) {
            let range = sqlx::query(self.contender.enqueue_keyed_range()).bind(first).bind(last);
            range.bind(option).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// Launches the processes, and returns when they began to work, so that the launch is not on the clock.
    pub async fn start(&mut self, tuning: Tuning) -> Result<Instant> {
        self.launch(self.contender.commands(tuning, &self.url)?).await
    }

    /// The same, with other processes than the contender's own.
    pub async fn launch(&mut self, commands: Vec<Command>) -> Result<Instant> {
        for mut command in commands {
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
            let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
            ensure!(lines.next_line().await?.as_deref() == Some("ready"), "{} did not start", self.contender);
            let printed = self.printed.0.clone();
            tokio::spawn(async move {
                while let Ok(Some(line)) = lines.next_line().await {
                    line.parse().into_iter().for_each(|number| _ = printed.send((number, Instant::now())));
                }
            });
            self.children.push(child);
        }
        let started = Instant::now();
        for child in &mut self.children {
            child.stdin.as_mut().context("no pipe")?.write_all(b"\n").await?;
        }
        Ok(started)
    }

    pub async fn next_printed(&mut self) -> Result<Printed> {
        let printed = tokio::time::timeout(Duration::from_secs(300), self.printed.1.recv()).await;
        printed.ok().flatten().with_context(|| format!("{} ran no job for five minutes", self.contender))
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// In the order of their launch.
    pub fn pids(&self) -> Vec<u32> {
        self.children.iter().filter_map(Child::id).collect()
    }

    pub fn scheduler_pid(&self) -> Result<u32> {
        self.children.first().and_then(Child::id).context("no scheduler runs")
    }
}

/// The numbers of the first and the last job of each list.
pub fn lists(jobs: i64) -> impl Iterator<Item = (i64, i64)> {
    (1..=jobs).step_by(LIST_JOBS as usize).map(move |first| (first, jobs.min(first + LIST_JOBS - 1)))
}

/// Replaces the database of the run before, and returns its URL.
pub async fn fresh_database(postgres: &LocalPostgres) -> Result<String> {
    let mut maintenance = PgConnection::connect(&postgres.url_of("template1")).await?;
    for statement in ["drop database if exists testbed with (force)", "create database testbed", "checkpoint"] {
        maintenance.execute(statement).await?;
    }
    Ok(postgres.url_of("testbed"))
}

pub async fn enqueue_one(contender: Contender, connection: &mut PgConnection, n: u64, print: bool) -> Result<()> {
    sqlx::query(contender.enqueue_one()).bind(json!({ "n": n, "print": print })).execute(connection).await?;
    Ok(())
}
