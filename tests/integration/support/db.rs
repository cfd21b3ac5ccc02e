//! One test's database.

use std::{
    ops::Deref,
    process::Stdio,
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

use sqlx::PgPool;

use super::{
    Finished, KIND, Process, Program, Server, Sql, SqlWorker, Value, json, merged,
    server::{EMPTY, MIGRATED},
    slotwise,
};

/// Has all the methods of [`Sql`], each of which commits by itself.
pub struct Db {
    pub server: Server,
    pub name: String,
    pub url: String,
    pub pool: PgPool,
    sql: Sql,
}

impl Db {
    /// A migrated database on the shared server.
    pub async fn new() -> Self {
        Server::shared().db().await
    }

    /// A database on the shared server that has not been migrated.
    pub async fn empty() -> Self {
        Server::shared().empty_db().await
    }

    async fn open(server: Server, name: String) -> Self {
        let url = server.postgres.url_of(&name);
        let pool = slotwise::connect(&url).await.unwrap();
        Self { sql: Sql::pool_like(&pool), server, name, url, pool }
    }

    /// Leaves only the connections that a test opens itself.
    pub async fn close_pools(&self) {
        self.pool.close().await;
        if let Sql::Pool(pool) = &self.sql {
            pool.close().await;
        }
    }

    /// A connection of its own, for `set role` and the like.
    pub async fn connect(&self) -> Sql {
        Sql::connect(&self.url).await
    }

    /// A connection whose calls see what changed while they waited, whatever the database's default isolation is.
    pub async fn read_committed(&self) -> Sql {
        let connection = self.connect().await;
        connection.execute("set default_transaction_isolation = 'read committed'").await;
        connection
    }

    /// A transaction that stays open until `commit` or `rollback`.
    pub async fn begin(&self) -> Sql {
        let connection = self.connect().await;
        connection.execute("begin").await;
        connection
    }

    /// Makes a role that can log in and do nothing else. Returns its name, and this database's URL as that role.
    pub async fn role(&self, purpose: &str) -> (String, String) {
        let role = format!("{}_{purpose}", self.name);
        self.execute(format!("create role {role} login password 'secret'")).await;
        let (_, address) = self.url.split_once('@').unwrap();
        let url = format!("postgres://{role}:secret@{address}");
        (role, url)
    }

    /// This database's URL as a new role that has this level of access.
    pub async fn url_with_access(&self, purpose: &str, access: &str) -> String {
        let (role, url) = self.role(purpose).await;
        self.call("grant_access", json!({"role": role, "access": access})).await;
        url
    }

    /// Registers a worker with these arguments of `register_worker`. It heartbeats until told to go silent.
    pub async fn worker(&self, name: &str, arguments: Value) -> SqlWorker {
        SqlWorker::register(self.sql.clone(), merged(json!({"name": name, "kinds": [KIND]}), arguments)).await
    }

    /// The binary, with this database in `DATABASE_URL`.
    pub fn slotwise(&self, arguments: &[&str]) -> Program {
        slotwise(arguments).env("DATABASE_URL", &self.url)
    }

    /// Runs the binary, and expects it to succeed.
    pub async fn run(&self, arguments: &[&str]) -> Finished {
        self.slotwise(arguments).succeeds().await
    }

    /// Starts the binary, which is killed when the result is dropped.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        self.slotwise(arguments).spawn()
    }

    /// Runs every sweep and round until nothing more changes.
    pub async fn round(&self) {
        self.run(&["scheduler", "--once"]).await;
    }
}

impl Server {
    /// A new database with the schema installed.
    pub async fn db(&self) -> Db {
        let db = self.create(&["--template", MIGRATED]).await;
        // A copy has no epoch, unlike a database that was just migrated.
        db.execute("select slotwise._ensure_epoch()").await;
        db
    }

    /// A new database with nothing in it.
    pub async fn empty_db(&self) -> Db {
        self.create(&["--template", EMPTY]).await
    }

    pub async fn empty_db_in(&self, encoding: &str) -> Db {
        self.create(&["--template", "template0", "--locale", "C", "--encoding", encoding]).await
    }

    async fn create(&self, flags: &[&str]) -> Db {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("test_{}", NEXT.fetch_add(1, Ordering::Relaxed));
        self.program("createdb").args(flags).args([&name]).succeeds().await;
        Db::open(self.clone(), name).await
    }
}

impl Deref for Db {
    type Target = Sql;

    fn deref(&self) -> &Sql {
        &self.sql
    }
}

impl Drop for Db {
    /// Frees the disk space in the background. What this misses goes with the server.
    fn drop(&mut self) {
        let mut dropdb = self.server.postgres.command("dropdb");
        dropdb.args(["--force", &self.name]).stdout(Stdio::null()).stderr(Stdio::null());
        thread::spawn(move || dropdb.status());
    }
}
