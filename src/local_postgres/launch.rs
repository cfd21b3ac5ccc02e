//! Configures a server, and launches the script that supervises it.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek},
    net::{Ipv4Addr, TcpListener},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use uuid::Uuid;

use super::{account::Account, directories::Directories, programs};

const SUPERVISE: &str = include_str!("supervise.sh");

/// Only names the socket file when the server is not on loopback.
const DEFAULT_PORT: u16 = 5432;

#[derive(Debug, Default)]
pub(super) struct Choices {
    pub kept: Option<PathBuf>,
    pub loopback: bool,
    pub settings: Vec<(String, String)>,
}

pub(super) struct Launched {
    pub supervisor: Child,
    pub account: Account,
    pub programs: PathBuf,
    pub directories: Directories,
    pub port: u16,
    /// Present on loopback. The socket needs none, as its directory is private.
    pub password: Option<String>,
}

/// Blocks until the server takes connections.
pub(super) fn launch(choices: &Choices) -> io::Result<Launched> {
    let account = Account::choose()?;
    let programs = programs::find(&account)?;
    let (directories, log) = Directories::prepare(choices.kept.as_deref(), &account)?;
    let port = if choices.loopback { free_port()? } else { DEFAULT_PORT };

    let (ready, announce) = io::pipe()?;
    let mut supervisor = account
        .command("/bin/sh")
        .args(["-c", SUPERVISE, "slotwise-postgres"])
        .args([&programs, &directories.home, directories.scratch.path()])
        .env("PGDATA", directories.data())
        .env("SETTINGS", configuration(choices, directories.socket(), port))
        .env("NEW_PASSWORD", Uuid::new_v4().simple().to_string())
        // Out of the terminal's reach: on Ctrl-C the owner may still have work to save.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(announce)
        .stderr(log.try_clone()?)
        .spawn()?;

    let Some(Ok(password)) = BufReader::new(ready).lines().next() else {
        let complaints = complaints(log);
        supervisor.wait()?;
        return Err(io::Error::other(format!("Postgres did not start: {}", complaints?)));
    };
    Ok(Launched { supervisor, account, programs, directories, port, password: choices.loopback.then_some(password) })
}

fn configuration(choices: &Choices, socket_directory: &Path, port: u16) -> String {
    let line = |name: &str, value: &str| {
        format!("{name} = '{}'\n", value.replace('\\', r"\\").replace('\'', "''").replace('\n', r"\n"))
    };
    let own = [
        line("listen_addresses", if choices.loopback { "127.0.0.1" } else { "" }),
        line("port", &port.to_string()),
        line("unix_socket_directories", &format!("\"{}\"", socket_directory.display())),
        // Some packages turn the collector on, which would hide why a start failed.
        line("logging_collector", "off"),
        line("log_line_prefix", "%m [%p] %d "),
    ];
    own.into_iter().chain(choices.settings.iter().map(|(name, value)| line(name, value))).collect()
}

/// Below the range of outgoing connections, one of which could take the port before Postgres binds it.
fn free_port() -> io::Result<u16> {
    (0..100)
        .map(|_| fastrand::u16(20_000..32_000))
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .ok_or_else(|| io::Error::new(io::ErrorKind::AddrInUse, "found no free port on 127.0.0.1"))
}

/// The start of the log, on one line.
fn complaints(mut log: File) -> io::Result<String> {
    log.rewind()?;
    let log = io::read_to_string(log)?;
    let messages = log.lines().take_while(|line| !line.starts_with("pg_ctl: could not start")).take(8);
    let messages = messages.map(|line| line.split_once(":  ").map_or(line, |(_, message)| message));
    Ok(messages.collect::<Vec<_>>().join("; "))
}
