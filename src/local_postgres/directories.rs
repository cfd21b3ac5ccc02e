//! Where a server keeps its files.

use std::{
    env,
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::{self, Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use super::account::Account;

/// A socket's whole path has to fit in 103 bytes on macOS.
const LONGEST_SOCKET_DIRECTORY: usize = 88;
const SCRATCH_PREFIX: &str = "slotwise-";

/// How long a server whose owner was just killed gets to finish stopping.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Directories {
    /// Removed when the server stops.
    pub(super) scratch: TempDir,
    /// Holds the data and the password: the scratch directory, unless the data is kept.
    pub(super) home: PathBuf,
}

impl Directories {
    /// Also returns the open log, which is locked for as long as any process writes to it.
    pub(super) fn prepare(kept: Option<&Path>, account: &Account) -> io::Result<(Self, File)> {
        let scratch = tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(scratch_parent(account))?;
        let (home, log) = match kept {
            Some(kept) => prepare_kept(&path::absolute(kept)?, account).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot keep Postgres's data in {}: {error}", kept.display()))
            })?,
            None => (scratch.path().to_owned(), open_log(scratch.path())?),
        };
        account.take(scratch.path())?;
        Ok((Self { scratch, home }, log))
    }

    pub(super) fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    /// Beside kept data where that fits, so that the URL stays the same from one start to the next.
    pub(super) fn socket(&self) -> &Path {
        if can_hold_socket(&self.home) { &self.home } else { self.scratch.path() }
    }
}

/// libpq reads a comma as the start of another host.
fn can_hold_socket(directory: &Path) -> bool {
    directory.to_str().is_some_and(|path| path.len() <= LONGEST_SOCKET_DIRECTORY && !path.contains([',', '"']))
}

/// If the owner is killed, it falls to the server's account to remove the scratch directory.
fn scratch_parent(account: &Account) -> PathBuf {
    let suits = |parent: &PathBuf| {
        can_hold_socket(&parent.join(format!("{SCRATCH_PREFIX}XXXXXX"))) && account.can_remove_from(parent)
    };
    env::temp_dir().canonicalize().ok().filter(suits).unwrap_or_else(|| "/tmp".into())
}

fn prepare_kept(kept: &Path, account: &Account) -> io::Result<(PathBuf, File)> {
    account.check_reach(kept)?;
    // A directory of our own, so that the owner and mode of the caller's stay as they are.
    let home = kept.join("cluster");
    fs::create_dir_all(&home)?;
    let log = open_log(kept)?;
    account.take(&home)?;
    Ok((home, log))
}

fn open_log(directory: &Path) -> io::Result<File> {
    let log = File::options().create(true).read(true).append(true).mode(0o600).open(directory.join("postgres.log"))?;
    let give_up_at = Instant::now() + LOCK_PATIENCE;
    loop {
        match log.try_lock() {
            Ok(()) => return log.set_len(0).map(|()| log),
            Err(TryLockError::WouldBlock) if Instant::now() < give_up_at => thread::sleep(Duration::from_millis(50)),
            Err(TryLockError::WouldBlock) => {
                let message = "a server is already running there; stop it, or use another directory";
                return Err(io::Error::new(io::ErrorKind::ResourceBusy, message));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
