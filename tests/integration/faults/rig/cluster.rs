//! A Postgres server on loopback, and the ways to break it.

use std::{fs, ops::Deref, path::PathBuf, process::Command};

use nix::{sys::signal::kill, unistd::Pid};
use tokio::sync::OnceCell;

use crate::support::{Db, Server, Signal, Sql, eventually};

const CHECKPOINTER: &str = "select pid from pg_stat_activity where backend_type = 'checkpointer'";

pub struct Cluster {
    server: Server,
    pub data: PathBuf,
}

impl Cluster {
    /// A server that is one test's alone.
    pub async fn start() -> Self {
        let server = Server::dedicated().await;
        let data = server.program("psql").args(["-Atc", "show data_directory"]).succeeds().await.stdout;
        let cluster = Self { server, data: data.trim().into() };
        // An unoptimised client spends longer on SCRAM than these tests give a worker to reconnect.
        cluster.admit("host all all 127.0.0.1/32 password").await;
        cluster
    }

    /// For tests that break only the way to the server.
    pub async fn shared() -> &'static Self {
        static SHARED: OnceCell<Cluster> = OnceCell::const_new();
        SHARED.get_or_init(Self::start).await
    }

    /// Makes this line of `pg_hba.conf` the only way in over TCP.
    pub async fn admit(&self, rule: &str) {
        let rules = format!("local all all trust\nlocal replication all trust\n{rule}\n");
        fs::write(self.data.join("pg_hba.conf"), rules).unwrap();
        self.program("pg_ctl").args(["reload"]).succeeds().await;
    }

    /// Changes a setting, also for the sessions that are open.
    pub async fn set(&self, name: &str, value: &str) {
        let admin = Sql::connect(&self.postgres.url()).await;
        admin.execute(format!("alter system set {name} = '{value}'")).await;
        admin.execute("select pg_reload_conf()").await;
        eventually(async || admin.value(format!("select current_setting('{name}')")).await == value).await;
    }

    /// Stops every process of the server until the result is dropped.
    pub fn freeze(&self) -> Frozen {
        let pid_file = fs::read_to_string(self.data.join("postmaster.pid")).unwrap();
        let postmaster = pid_file.lines().next().unwrap();
        let mut frozen = Frozen(Vec::new());
        frozen.add(postmaster);
        let children = Command::new("pgrep").args(["-P", postmaster]).output().unwrap();
        String::from_utf8(children.stdout).unwrap().lines().for_each(|child| frozen.add(child));
        assert!(frozen.0.len() > 1, "found no process of the server");
        frozen
    }

    /// Kills one server process, as the kernel does when memory runs out. The postmaster lives on, and recovers.
    pub async fn kill_checkpointer(&self, db: &Db) {
        let find = async || sqlx::query_scalar::<_, i32>(CHECKPOINTER).fetch_one(&db.pool).await;
        let killed = find().await.unwrap();
        kill(Pid::from_raw(killed), Signal::SIGKILL).unwrap();
        eventually(async || find().await.is_ok_and(|pid| pid != killed)).await;
    }
}

impl Deref for Cluster {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

#[must_use]
pub struct Frozen(Vec<Pid>);

impl Frozen {
    fn add(&mut self, pid: &str) {
        let pid = Pid::from_raw(pid.parse().unwrap());
        // A backend may have ended since it was listed.
        self.0.extend(kill(pid, Signal::SIGSTOP).map(|()| pid));
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        for &pid in self.0.iter().rev() {
            let _ = kill(pid, Signal::SIGCONT);
        }
    }
}
