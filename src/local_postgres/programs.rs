//! Finds the installed server programs.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use super::{account::Account, install_command};

/// Where packages keep a directory for each version, and how its name starts: Debian, RHEL, SUSE, Homebrew twice.
const VERSIONED: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/lib", "postgresql"),
    ("/opt/homebrew/opt", "postgresql@"),
    ("/usr/local/opt", "postgresql@"),
];

/// The directory that `PG_BIN` names, else the first on `PATH`, else the newest in the usual places.
pub(super) fn find(account: &Account) -> io::Result<PathBuf> {
    if let Some(named) = env::var_os("PG_BIN").filter(|named| !named.is_empty()) {
        let problem = format!("are in PG_BIN ({}); name the directory that holds initdb, or unset it", named.display());
        let directory = with_server(Path::new(&named)).ok_or_else(|| absent(&format!("{problem} and")))?;
        account.check_reach(&directory)?;
        return Ok(directory);
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(newest_first())
        .filter_map(|directory| with_server(&directory))
        .find(|directory| account.check_reach(directory).is_ok())
        .ok_or_else(|| absent("were found; set PG_BIN to the directory that holds initdb, or"))
}

fn absent(problem: &str) -> io::Error {
    let remedy = match install_command::on_this_system() {
        Some(command) => format!("install them with: {command}"),
        None => "install PostgreSQL 14 or later".to_owned(),
    };
    io::Error::new(io::ErrorKind::NotFound, format!("no Postgres server programs {problem} {remedy}"))
}

/// Client-only packages can have initdb without the server.
fn with_server(directory: &Path) -> Option<PathBuf> {
    let directory = directory.join("initdb").canonicalize().ok()?.parent()?.to_owned();
    ["postgres", "pg_ctl"].iter().all(|program| directory.join(program).is_file()).then_some(directory)
}

fn newest_first() -> impl Iterator<Item = PathBuf> {
    let mut found: Vec<(u32, PathBuf)> = Vec::new();
    for (parent, prefix) in VERSIONED {
        for entry in Path::new(parent).read_dir().into_iter().flatten().flatten() {
            let version = entry.file_name().to_str().and_then(|name| name.strip_prefix(prefix)?.parse().ok());
            found.extend(version.map(|version| (version, entry.path().join("bin"))));
        }
    }
    found.sort();
    found.into_iter().rev().map(|(_, directory)| directory)
}
