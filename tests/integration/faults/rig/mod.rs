//! The equipment of the fault tests.

mod cluster;
mod gate;
mod pgbouncer;
mod proxy;
mod service;
mod standby;

use std::net::{Ipv4Addr, TcpListener};

pub use cluster::Cluster;
pub use gate::Gate;
pub use pgbouncer::PgBouncer;
pub use proxy::Proxy;
pub use service::Service;
use sqlx::postgres::PgConnectOptions;
pub use standby::Standby;

use crate::support::{Db, Process, Program, eventually};

/// Starts `slotwise scheduler` under a name of its own, and waits until it has checked in.
pub async fn start_replica(db: &Db, scheduler: Program) -> Process {
    let name = uuid::Uuid::new_v4().to_string();
    let replica = scheduler.args(["--name", &name]).spawn();
    let listed = format!("select name from slotwise.schedulers where name = '{name}'");
    eventually(async || !db.column(&listed).await.is_empty()).await;
    replica
}

/// A column of the view `workers`, or null for a name that never registered.
pub async fn worker_column(db: &Db, name: &str, column: &str) -> serde_json::Value {
    db.value(format!("select (select {column} from slotwise.workers where name = '{name}')")).await
}

/// Starts a worker, and waits until it has registered as `name`.
pub async fn start_worker(db: &Db, name: &str, worker: Program) -> Process {
    let previous_life = worker_column(db, name, "id").await;
    let worker = worker.spawn();
    eventually(async || worker_column(db, name, "id").await != previous_life).await;
    worker
}

pub fn port_of(url: &str) -> u16 {
    url.parse::<PgConnectOptions>().unwrap().get_port()
}

fn with_port(url: &str, port: u16) -> String {
    url.replace(&format!(":{}/", port_of(url)), &format!(":{port}/"))
}

/// For a program that binds it later, and so below the ports that outgoing connections take.
fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(10_000..20_000));
    candidates.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap()
}
