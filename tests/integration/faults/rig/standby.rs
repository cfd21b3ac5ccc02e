//! A streaming standby.

use std::path::PathBuf;

use nix::sys::signal::kill;

use super::{
    Cluster,
    ports::{free_port, with_port},
};
use crate::support::{Db, Process, Server, Signal, Sql, eventually_eq};

pub struct Standby {
    /// The URL of the test's database on this server.
    pub url: String,
    primary: Server,
    data: PathBuf,
    process: Process,
}

impl Standby {
    /// Returns once the standby streams from `primary`.
    pub async fn of(primary: &Cluster, db: &Db) -> Self {
        let (data, port) = (primary.data.with_file_name("standby"), free_port());
        let backup = ["--checkpoint=fast", "--no-sync", "--no-manifest", "--write-recovery-conf", "--pgdata"];
        primary.program("pg_basebackup").args(backup).args([&data]).succeeds().await;
        let process = primary.program("postgres").env("PGDATA", &data).args(["-p", &port.to_string()]).spawn();
        let standby = Self { url: with_port(&db.url, port), primary: Server::clone(primary), data, process };
        eventually_eq(async || db.column("select state from pg_stat_replication").await, ["streaming"]).await;
        standby
    }

    /// Returns once commits on `primary` wait for the standby.
    pub async fn synchronous(primary: &Cluster, db: &Db) -> Self {
        let standby = Self::of(primary, db).await;
        primary.set("synchronous_standby_names", "*").await;
        eventually_eq(async || db.column("select sync_state from pg_stat_replication").await, ["sync"]).await;
        standby
    }

    /// Receives nothing more from the primary.
    pub async fn fall_behind(&self) {
        let admin = Sql::connect(&self.url).await;
        admin.execute("alter system set primary_conninfo = ''").await;
        admin.execute("select pg_reload_conf()").await;
        eventually_eq(async || admin.value("select count(*) from pg_stat_wal_receiver").await, 0).await;
    }

    pub async fn promote(&self) -> Sql {
        self.primary.program("pg_ctl").env("PGDATA", &self.data).args(["promote"]).succeeds().await;
        Sql::connect(&self.url).await
    }
}

impl Drop for Standby {
    /// A postmaster that is killed outright leaves its shared memory behind.
    fn drop(&mut self) {
        if kill(self.process.pid(), Signal::SIGQUIT).is_ok() {
            while self.process.is_running() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
    }
}
