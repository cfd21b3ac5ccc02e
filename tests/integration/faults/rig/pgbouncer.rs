//! PgBouncer in transaction mode, with two server connections and otherwise its defaults.

use std::{env, fs};

use tempfile::TempDir;

use super::ports::{free_port, port_of, with_port};
use crate::support::{Db, Process, open_directory};

pub struct PgBouncer {
    pub url: String,
    _process: Process,
    _directory: TempDir,
}

impl PgBouncer {
    pub async fn before(db: &Db) -> Self {
        Self::with_servers(db, 2).await
    }

    pub async fn with_servers(db: &Db, servers: u32) -> Self {
        Self::with(db, &format!("pool_mode = transaction\ndefault_pool_size = {servers}")).await
    }

    /// In the mode that these lines of its configuration give.
    pub async fn with(db: &Db, settings: &str) -> Self {
        let (directory, port, server_port) = (open_directory(), free_port(), port_of(&db.url));
        let (credentials, _) = db.url.trim_start_matches("postgres://").split_once('@').unwrap();
        let (user, password) = credentials.split_once(':').unwrap();
        let configuration = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users\n\
             {settings}\n"
        );
        fs::write(directory.path().join("pgbouncer.ini"), configuration).unwrap();
        fs::write(directory.path().join("users"), format!("\"{user}\" \"{password}\"\n")).unwrap();

        // Debian keeps it in /usr/sbin, which only root has on its path.
        let path = format!("{}:/usr/sbin", env::var("PATH").unwrap());
        let program = which::which_in("pgbouncer", Some(path), "/").expect("`make test` installs pgbouncer");
        // As the server's user, since it too refuses to run as root.
        let process =
            db.server.program(program.to_str().unwrap()).args(["pgbouncer.ini"]).current_dir(&directory).spawn();
        process.logs("process up").await;
        Self { url: with_port(&db.url, port), _process: process, _directory: directory }
    }
}
