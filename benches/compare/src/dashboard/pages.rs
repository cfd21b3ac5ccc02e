//! A dashboard inside this process, and requests for its pages.

use std::{
    net::SocketAddr,
    process,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use slotwise::{CancellationToken, Dashboard};
use sqlx::PgPool;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::sleep,
};

use crate::releases::cpu_time;

/// Every page, and the costliest forms of some.
pub const PAGES: &[&str] = &[
    "",
    "jobs",
    "jobs?state=completed",
    "jobs?state=failed",
    "jobs?state=running",
    "jobs?queue=queue-7",
    "jobs?worker=node-1",
    "job?id=1000000",
    "log?id=1000000",
    "waiting",
    "failures",
    "batches",
    "batch?name=frames-1",
    "schedules",
    "workers",
    "workers?search=rack%3D10,gpu%3E%3D4",
    "workers?status=idle",
    "worker?name=node-1",
    "gpus",
    "queues",
    "queues?sort=depth&span=24h",
    "queue?name=queue-1",
    "teams",
    "teams?span=30d",
    "preemptions",
    "daemons",
    "daemon?name=agent-1",
    "recurring",
];

/// All differ, so that they share the fewest readings.
pub const OPEN_PAGES: [&str; 10] =
    ["", "jobs", "waiting", "failures", "batches", "workers", "worker?name=node-1", "gpus", "queues", "teams"];

const APPLICATION: &str = "dashboard";

/// Serves until it is dropped.
pub struct Server {
    address: SocketAddr,
    _serving: JoinSet<slotwise::Result<()>>,
}

impl Server {
    pub async fn start(url: &str) -> Result<Self> {
        let (listener, shutdown) = (TcpListener::bind("127.0.0.1:0").await?, CancellationToken::new());
        let address = listener.local_addr()?;
        let named = format!("{url}{}application_name={APPLICATION}", if url.contains('?') { '&' } else { '?' });
        let serving = Dashboard::new(slotwise::connect(&named).await?).serve(listener, shutdown);
        Ok(Self { address, _serving: JoinSet::from_iter([serving]) })
    }

    /// Of its connections' backends, and of this whole process, which does little else.
    pub async fn cpu_seconds(pool: &PgPool, is_watched: bool) -> Result<f64> {
        let backends = sqlx::query_scalar("select pid from pg_stat_activity where application_name = $1");
        let backends: Vec<i32> = backends.bind(APPLICATION).fetch_all(pool).await?;
        ensure!(!backends.is_empty() || !is_watched, "the dashboard's connections were not found");
        backends.into_iter().map(i32::unsigned_abs).chain([process::id()]).map(cpu_time::of_process).sum()
    }

    /// How long the whole answer took, and its bytes.
    pub async fn get(&self, page: &str) -> Result<(Duration, usize)> {
        get(self.address, page).await
    }

    /// Ends only if a request fails.
    pub fn keep_open(&self, page: &'static str, every: Duration) -> impl Future<Output = Result<()>> + use<> {
        let address = self.address;
        async move {
            loop {
                get(address, page).await?;
                sleep(every).await;
            }
        }
    }
}

async fn get(address: SocketAddr, page: &str) -> Result<(Duration, usize)> {
    let (started, mut answer) = (Instant::now(), String::new());
    let mut stream = TcpStream::connect(address).await?;
    stream
        .write_all(format!("GET /{page} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").as_bytes())
        .await?;
    stream.read_to_string(&mut answer).await?;
    ensure!(answer.starts_with("HTTP/1.1 200"), "/{page} got {answer}");
    Ok((started.elapsed(), answer.len()))
}
